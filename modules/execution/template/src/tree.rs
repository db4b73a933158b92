//! The state tree as a template sees it, and the `salt[...]` functions that look around in it.

use brine_common::arguments::texts;
use brine_render::{Format, sls};
use brine_sdk::fileserver::{self, Source};
use brine_sdk::{Context, Error, ErrorKind, Map, Result, Value, bail, ensure, map};

use crate::minion::Minion;

/// Renderings inside each other, through `slsutil.renderer`.
const MAX_DEPTH: usize = 4;

/// `None` if there is no such file.
pub fn read(environment: &str, path: &str) -> Result<Option<String>> {
    let bytes = match (Source { environment, path }).read() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let text = brine_yaml::decode(&bytes);
    let text =
        text.map_err(|error| Error::msg(format!("{path}:{}: {}", error.line, error.message)))?;
    Ok(Some(text.into_owned()))
}

pub struct Function {
    parameters: &'static [&'static str],
    run: fn(&Minion, Arguments) -> Result<Value>,
}

struct Arguments(Map);

pub fn function(name: &str) -> Option<Function> {
    const PATH: &[&str] = &["path", "saltenv"];
    let function = |parameters, run| Some(Function { parameters, run });
    match name {
        "slsutil.renderer" => function(&["path", "string", "default_renderer"], renderer),
        "slsutil.findup" => function(&["startpath", "filenames", "saltenv"], find_up),
        "slsutil.file_exists" => {
            function(PATH, |_, given| Ok(is_file(given.environment(), given.path()?)?.into()))
        }
        "slsutil.dir_exists" => {
            function(PATH, |_, given| Ok(is_folder(given.environment(), given.path()?)?.into()))
        }
        "slsutil.path_exists" => {
            function(PATH, |_, given| Ok(exists(given.environment(), given.path()?)?.into()))
        }
        "defaults.get" => function(&["key", "default"], default_of_formula),
        _ => None,
    }
}

impl Function {
    pub fn call(&self, minion: &Minion, positional: Vec<Value>, keywords: Map) -> Result<Value> {
        ensure!(
            positional.len() <= self.parameters.len(),
            "the arguments are: {}",
            self.parameters.join(", ")
        );
        let mut given = map! { "saltenv" => minion.environment };
        given.extend(
            self.parameters.iter().map(|&name| name.into()).zip(positional).chain(keywords),
        );
        (self.run)(minion, Arguments(given))
    }
}

impl Arguments {
    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    fn path(&self) -> Result<&str> {
        self.text("path").context("`path` must be a string")
    }

    fn environment(&self) -> &str {
        self.text("saltenv").unwrap_or(fileserver::DEFAULT_ENVIRONMENT)
    }
}

/// The keywords that it does not know are the template's variables.
fn renderer(outer: &Minion, given: Arguments) -> Result<Value> {
    ensure!(outer.depth < MAX_DEPTH, "renderings nest more than {MAX_DEPTH} deep");
    let (source, text) = match (given.text("path"), given.text("string")) {
        (Some(url), None) => {
            let source = Source::parse(url, given.environment())?;
            (
                source,
                read(source.environment, source.path)?
                    .with_context(|| format!("there is no {url}"))?,
            )
        }
        (None, Some(text)) => {
            (Source { environment: given.environment(), path: "<text>" }, text.to_owned())
        }
        _ => bail!("give either `path` or `string`"),
    };
    let mut variables = sls::variables(source.environment, "", source.path);
    variables.extend(given.0.clone());
    let mut minion = Minion::new(outer.facts, source.environment);
    minion.depth = outer.depth + 1;
    let renderers = given.text("default_renderer").unwrap_or("jinja|yaml");
    let document = brine_render::render_with(
        renderers,
        source.path,
        &text,
        &outer.facts.context(variables),
        &mut minion,
    )?;
    Ok(if document.is_data { document.data } else { document.text().into() })
}

fn find_up(_: &Minion, given: Arguments) -> Result<Value> {
    let names = given.0.get("filenames").context("`filenames` is missing")?;
    let mut folders: Vec<_> = given.text("startpath").unwrap_or_default().split('/').collect();
    folders.retain(|folder| !["", "."].contains(folder));
    for depth in (0..=folders.len()).rev() {
        for name in texts(names) {
            let path = [&folders[..depth], &[&*name]].concat().join("/");
            if exists(given.environment(), &path)? {
                return Ok(path.into());
            }
        }
    }
    bail!("none of the files is in that folder or above it")
}

/// `formula:a:b` is `a:b` in the formula's `defaults.yaml` or `defaults.json`.
fn default_of_formula(_: &Minion, given: Arguments) -> Result<Value> {
    let key = given.text("key").context("`key` must be a string")?;
    let (formula, path) = key.split_once(':').unwrap_or((key, ""));
    for (extension, format) in [("yaml", Format::Yaml), ("json", Format::Json)] {
        let file = format!("{formula}/defaults.{extension}");
        let Some(text) = read(given.environment(), &file)? else { continue };
        let data = format
            .load(&text)
            .map_err(|(line, problem)| Error::msg(format!("{file}:{line}: {problem}")))?;
        if let Some(found) = if path.is_empty() { Some(&data) } else { data.traverse(path, ":") } {
            return Ok(found.clone());
        }
    }
    Ok(given.0.get("default").cloned().unwrap_or("".into()))
}

fn exists(environment: &str, path: &str) -> Result<bool> {
    Ok(is_file(environment, path)? || is_folder(environment, path)?)
}

fn is_file(environment: &str, path: &str) -> Result<bool> {
    match (Source { environment, path }).describe() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    }
}

fn is_folder(environment: &str, path: &str) -> Result<bool> {
    let path = path.trim_matches('/');
    Ok(fileserver::list(environment, path)?.directories.iter().any(|folder| folder == path))
}

#[cfg(test)]
mod tests {
    use brine_sdk::testing::Host;

    use crate::template;

    #[test]
    fn renderings_nest_only_so_deep() {
        let again = "{{ salt['slsutil.renderer']('salt://again') }}";
        let _host = Host::new(&template::MODULE).served("salt://again", again);
        let refusal = template::render(again, None, None, None).unwrap_err().to_string();
        assert!(refusal.contains("renderings nest more than 4 deep"), "{refusal}");
    }
}

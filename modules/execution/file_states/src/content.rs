//! What a file should hold: text from the state, from pillar or from a source, perhaps rendered.

use brine_files::source::{Request, Source};
use brine_files::{copy, diff, document, items, texts};
use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes, Metadata};
use brine_sdk::state::Run;
use brine_sdk::{Context, Map, Result, Value, bail, ensure, map};

/// Above this, a diff would take long and nobody would read it.
const MAX_DIFF_BYTES: u64 = 4 << 20;

pub enum Content<'a> {
    /// Whatever it holds will do, and a new file is empty.
    Any,
    Inline(Vec<u8>),
    Rendered(Vec<u8>),
    /// Of any size, since it never enters the module whole.
    Copy(&'a Source<'a>),
}

impl Content<'_> {
    pub fn is_in(&self, path: &str, found: &Metadata) -> Result<bool> {
        match self {
            Self::Any => Ok(true),
            Self::Inline(bytes) | Self::Rendered(bytes) => {
                Ok(found.size == bytes.len() as u64 && files::read(path)? == *bytes)
            }
            Self::Copy(source) => source.is_content_of(path, found),
        }
    }

    pub fn write_to(&self, path: &str, attributes: &Attributes) -> Result<()> {
        match self {
            Self::Any => files::write_with(path, "", attributes),
            Self::Inline(bytes) | Self::Rendered(bytes) => {
                files::write_with(path, bytes, attributes)
            }
            Self::Copy(source) => copy::copy_content(&source.fetch()?, path, attributes),
        }
    }

    /// From the file at a path, or from nothing, to this.
    pub fn diff(&self, old: Option<(&str, &Metadata)>) -> Result<String> {
        let size = match self {
            Self::Any => 0,
            Self::Inline(bytes) | Self::Rendered(bytes) => bytes.len() as u64,
            Self::Copy(source) => files::metadata(&source.fetch()?)?.size,
        };
        if size.max(old.map_or(0, |(_, found)| found.size)) > MAX_DIFF_BYTES {
            return Ok("Replace large file".to_owned());
        }
        let old = old.map_or(Ok(Vec::new()), |(path, _)| document::read(path))?;
        Ok(match self {
            Self::Any => String::new(),
            Self::Inline(new) | Self::Rendered(new) => diff::of_bytes(&old, new, ["", ""]),
            Self::Copy(source) => diff::of_bytes(&old, &source.bytes()?, ["", ""]),
        })
    }
}

/// The arguments `template`, `defaults` and `context`.
pub struct Template<'a> {
    run: &'a Run,
    variables: Map,
}

impl<'a> Template<'a> {
    /// `None` if the text is to stay as it is.
    pub fn new(
        engine: Option<&str>,
        defaults: Option<Map>,
        context: Option<Map>,
        run: &'a Run,
    ) -> Result<Option<Self>> {
        let mut variables = map! { "sls" => &run.sls };
        variables.extend(defaults.unwrap_or_default());
        brine_sdk::value::merge::recurse(&mut variables, context.unwrap_or_default(), false);
        match engine {
            None | Some("" | "None" | "False") => Ok(None),
            Some("jinja") => Ok(Some(Self { run, variables })),
            Some(other) => bail!("Specified template format {other} is not supported; use jinja"),
        }
    }

    /// `about` holds variables that describe the file, which the user's own override.
    pub fn render_source(&self, source: &Source, mut about: Map) -> Result<String> {
        about.extend(map! { "source" => source.shown() });
        let (name, saltenv) = match source.served() {
            Some(file) => (file.path.to_owned(), file.environment.to_owned()),
            None => (source.file_name(), self.run.saltenv.clone()),
        };
        self.call(&source.text()?, about).arg(saltenv).arg(name).run()
    }

    pub fn render(&self, text: &str) -> Result<String> {
        self.call(text, Map::new()).arg(&self.run.saltenv).run()
    }

    fn call(&self, text: &str, mut variables: Map) -> Call {
        variables.extend(self.variables.clone());
        Call::new("template.render").arg(text).arg(variables)
    }
}

/// The arguments with which `append` and `blockreplace` name files to take their text from.
pub struct Snippets<'a> {
    pub source: &'a Value,
    pub source_hash: Option<&'a str>,
    pub sources: &'a Value,
    pub source_hashes: &'a Value,
}

impl Snippets<'_> {
    pub fn read(&self, template: Option<&Template>, run: &Run) -> Result<Vec<String>> {
        let is_both = self.source.is_truthy() && self.sources.is_truthy();
        ensure!(!is_both, "source and sources are mutually exclusive");
        let one = self.source.is_truthy().then_some((self.source, self.source_hash));
        let hash = |index| items(self.source_hashes).get(index).and_then(Value::as_str);
        let several = items(self.sources).iter().enumerate().map(|(index, it)| (it, hash(index)));
        let read = |(source, hash): (&Value, Option<&str>)| {
            let request = Request::unverified(source, &run.saltenv);
            let source = Request { hash, skip_verify: hash.is_none(), ..request }.find("")?;
            let text = template
                .map_or_else(|| source.text(), |it| it.render_source(&source, Map::new()))?;
            Ok(text.trim_start_matches('\u{feff}').to_owned())
        };
        one.into_iter().chain(several).map(read).collect()
    }
}

/// What is under one key, or under each in a list. `kind` is `Pillar` or `Grain`.
pub fn look_up(
    kind: &str,
    get: fn(&str) -> Result<Option<Value>>,
    keys: &Value,
    delimiter: &str,
) -> Result<Value> {
    let find = |key: &String| {
        let found = match delimiter {
            ":" => get(key)?,
            other => get("")?.and_then(|all| all.traverse(key, other).cloned()),
        };
        found.with_context(|| format!("{kind} {key} does not exist"))
    };
    match keys {
        Value::List(_) => {
            let parts = texts(keys).iter().map(find).collect::<Result<Vec<_>>>()?;
            Ok(texts(&parts.into()).join("\n").into())
        }
        key => find(&key.to_string()),
    }
}

/// Text, or a list of texts, as lines that each end in a line feed.
pub fn lines_of(contents: &Value, ends_in_newline: bool) -> String {
    let parts = texts(contents);
    let lines = parts.iter().flat_map(|part| part.lines());
    let mut text: String = lines.flat_map(|line| [line, "\n"]).collect();
    if !ends_in_newline {
        text.truncate(text.trim_end_matches('\n').len());
    }
    text
}

pub fn check_encoding(encoding: Option<&str>) -> Result<()> {
    let is_utf8 = |name: &str| name.replace(['-', '_'], "").eq_ignore_ascii_case("utf8");
    ensure!(encoding.is_none_or(is_utf8), "Brine writes text as UTF-8 only; leave out encoding");
    Ok(())
}

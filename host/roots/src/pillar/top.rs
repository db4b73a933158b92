//! Top files: which SLS files a minion gets.

use std::collections::HashSet;
use std::rc::Rc;

use brine_render::{Document, sls};
use brine_target::{Expression, Kind, Target, Verdict};
use brine_value::Value;
use indexmap::IndexMap;

use super::PillarError;
use super::compilation::{Compilation, Source, in_env};

const TOP_FILE: &str = "top.sls";

/// What one environment gives the minion.
pub(super) struct Selection {
    pub env: String,
    /// SLS names and globs in order, each with the top file that asks for it.
    pub names: IndexMap<String, Rc<TopFile>>,
    pub may_be_missing: HashSet<String>,
}

pub(super) struct TopFile {
    env: String,
    document: Document,
}

/// What is listed under a target.
struct Entry {
    file: Rc<TopFile>,
    kind: Kind,
    order: i64,
    ignore_missing: bool,
    names: Vec<String>,
}

pub(super) fn select(
    compilation: &Compilation,
    environments: &[String],
    pillarenv: Option<&str>,
) -> Result<Vec<Selection>, PillarError> {
    // Any top file may speak for any environment. Of two entries for one target, the later holds.
    let mut sections: IndexMap<String, IndexMap<String, Entry>> = IndexMap::new();
    for env in environments {
        for file in read_tops(compilation, env)? {
            let rule = "a top file must map environments to targets";
            for (env, targets) in file.mapping(&file.document.data, "", rule)? {
                if env == "include" || pillarenv.is_some_and(|only| only != env) {
                    continue;
                }
                let section = sections.entry(env.clone()).or_default();
                for (target, items) in
                    file.mapping(targets, &env, "an environment must map targets to lists")?
                {
                    let entry = Entry::parse(&file, items)
                        .map_err(|message| file.error(&target, message))?;
                    section.insert(target, entry);
                }
            }
        }
    }
    sections.into_iter().map(|(env, entries)| select_in(compilation, env, entries)).collect()
}

fn select_in(
    compilation: &Compilation,
    env: String,
    mut entries: IndexMap<String, Entry>,
) -> Result<Selection, PillarError> {
    entries.sort_by(|_, a, _, b| a.order.cmp(&b.order));
    let mut selection = Selection { env, names: IndexMap::new(), may_be_missing: HashSet::new() };
    for (target, entry) in entries {
        if entry.ignore_missing {
            selection.may_be_missing.extend(entry.names.iter().cloned());
        }
        let verdict =
            Target::parse(&Expression::new(entry.kind, &target), &compilation.settings.nodegroups)
                .and_then(|target| target.matches(&compilation.candidate()))
                .map_err(|error| entry.file.error(&target, error.to_string()))?;
        if verdict != Verdict::Yes {
            continue;
        }
        if !compilation.settings.roots.has_environment(&selection.env) {
            let message = format!("`pillar_roots` has no environment {:?}", selection.env);
            return Err(entry.file.error(&selection.env, message));
        }
        for name in entry.names {
            selection.names.entry(name).or_insert_with(|| entry.file.clone());
        }
    }
    Ok(selection)
}

/// An environment's top file, and those that it includes.
fn read_tops(compilation: &Compilation, env: &str) -> Result<Vec<Rc<TopFile>>, PillarError> {
    let render = |source: Source| {
        let document = compilation.render(env, &source, sls::variables(env, "", &source.path))?;
        Ok::<_, PillarError>(Rc::new(TopFile { env: env.to_owned(), document }))
    };
    let mut files =
        Vec::from_iter(compilation.find(env, &[TOP_FILE.into()])?.map(render).transpose()?);
    let (mut included, mut next) = (HashSet::from(["top".to_owned()]), 0);
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        let names = match file.document.data.get("include") {
            None | Some(Value::Null) => continue,
            Some(names) => {
                names.as_list().ok_or_else(|| file.error("include", "`include` must be a list"))?
            }
        };
        for name in names.iter().map(Value::to_string).filter(|name| included.insert(name.clone()))
        {
            let missing = || file.error(&name, format!("there is no top file {name:?}"));
            let source = compilation.find(env, &sls::paths(&name))?.ok_or_else(missing)?;
            files.push(render(source)?);
        }
    }
    Ok(files)
}

impl TopFile {
    pub fn error(&self, near: &str, message: impl Into<String>) -> PillarError {
        in_env(&self.env)(self.document.error_near(near, message))
    }

    /// A template may well leave nothing where a mapping would be.
    fn mapping<'a>(
        &self,
        value: &'a Value,
        near: &str,
        rule: &str,
    ) -> Result<Vec<(String, &'a Value)>, PillarError> {
        match value {
            Value::Null => Ok(Vec::new()),
            Value::Map(map) => {
                Ok(map.iter().map(|(key, value)| (key.to_string(), value)).collect())
            }
            other => Err(self.error(near, format!("{rule}, but this is {}", other.kind()))),
        }
    }
}

impl Entry {
    fn parse(file: &Rc<TopFile>, items: &Value) -> Result<Self, String> {
        let items = match items {
            Value::Null => &[],
            other => other
                .as_list()
                .ok_or("a target must have a list of SLS names, each after a `- `")?,
        };
        let mut entry = Self {
            file: file.clone(),
            kind: Kind::Compound,
            order: 0,
            ignore_missing: false,
            names: Vec::new(),
        };
        for item in items {
            match item {
                Value::Null => {}
                // Otherwise the target would silently be read as another kind.
                Value::Str(text) if text.starts_with("match:") => {
                    return Err("`match:` needs a plain space after its colon".into());
                }
                Value::Str(_) | Value::Int(_) => entry.names.push(item.to_string()),
                Value::Map(options) => {
                    options.iter().try_for_each(|(name, value)| entry.set(name, value))?
                }
                other => {
                    return Err(format!(
                        "expected an SLS name, found {}; put it in quotes",
                        other.kind()
                    ));
                }
            }
        }
        Ok(entry)
    }

    fn set(&mut self, option: &Value, value: &Value) -> Result<(), String> {
        match option.as_str() {
            Some("match") => {
                self.kind = value.to_string().parse().map_err(|error| format!("{error}"))?
            }
            Some("order") => {
                self.order = value.to_string().parse().map_err(|_| "`order` must be an integer")?
            }
            Some("ignore_missing") => self.ignore_missing |= value.is_truthy(),
            _ => return Err(
                "a target takes SLS names, and the options `match`, `order` and `ignore_missing`"
                    .into(),
            ),
        }
        Ok(())
    }
}

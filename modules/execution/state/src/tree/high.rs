//! Salt's high data: what SLS files declare, before anything is extended or ordered.

use brine_sdk::{Map, Value, map};
use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::problems::{Problems, Site};

#[derive(Default)]
pub struct High {
    pub declarations: IndexMap<String, Declaration>,
    pub extensions: Vec<(String, Declaration)>,
    /// SLS globs, `{sls: glob}` and `{id: id}`.
    pub exclusions: Vec<Value>,
    /// Every SLS that was read, those without states too.
    pub files: Vec<String>,
}

/// What is under one id.
pub struct Declaration {
    /// For each state module, its function's name among the arguments.
    pub states: IndexMap<String, Vec<Value>>,
    pub sls: String,
    pub environment: String,
    /// The chain of includes that led here, nearest first.
    pub included_from: Vec<String>,
    pub site: Site,
}

/// One rendered file.
pub struct File<'a> {
    pub sls: &'a str,
    pub environment: &'a str,
    pub site: &'a Site,
}

impl File<'_> {
    /// Everything but `include`.
    pub fn read(&self, data: Map, problems: &mut Problems) -> High {
        let mut high = High { files: vec![self.sls.to_owned()], ..High::default() };
        for (key, body) in data {
            let (id, sls) = (key.to_string(), self.sls);
            let site = self.site.under(&id);
            match (key.as_str(), body) {
                (Some("exclude"), Value::List(exclusions)) => high.exclusions = exclusions,
                (Some("exclude"), _) => problems.at(&site, "", "`exclude` must be a list"),
                (Some("extend"), Value::Map(extensions)) => {
                    for (id, body) in extensions {
                        let id = id.to_string();
                        let extension = self.declare(&id, body, site.under(&id), problems);
                        high.extensions.push((id, extension));
                    }
                }
                (Some("extend"), _) => problems.at(&site, "", "`extend` must map ids to states"),
                (Some(_), body) => {
                    let declaration = self.declare(&id, body, site, problems);
                    high.declarations.insert(id, declaration);
                }
                (None, _) => problems.at(
                    &site,
                    "",
                    format_args!("ID '{id}' in SLS '{sls}' is {}; put it in quotes", key.kind()),
                ),
            }
        }
        high
    }

    fn declare(&self, id: &str, body: Value, site: Site, problems: &mut Problems) -> Declaration {
        let mut body = match body {
            Value::Map(body) => body,
            Value::Str(function) if function.contains('.') => {
                map! { function => Value::List(Vec::new()) }
            }
            other => {
                problems.at(
                    &site,
                    "",
                    format_args!(
                        "ID '{id}' must hold states, such as `file.managed:`, but holds {}",
                        other.kind()
                    ),
                );
                Map::new()
            }
        };
        // Salt numbers those that are written `module:` before those written `module.function:`.
        body.sort_by_cached_key(|key, _| key.to_string().contains('.'));
        let mut states = IndexMap::new();
        for (key, items) in body {
            let key = key.to_string();
            let mut complain =
                |problem| problems.at(&site, &key, format_args!("`{key}` in ID '{id}' {problem}"));
            let mut items = match items {
                _ if key.starts_with("__") => continue,
                Value::List(items) => items,
                Value::Null => {
                    complain(
                        "has a colon but no arguments; leave the colon out, or write `[]` after it",
                    );
                    Vec::new()
                }
                _ => {
                    complain("must hold a list; start each argument with `- `");
                    Vec::new()
                }
            };
            let (module, function) = key.split_once('.').unwrap_or((&key, ""));
            items.extend((!function.is_empty()).then(|| function.into()));
            if states.insert(module.to_owned(), items).is_some() {
                complain("is the second state of its module there; give it an ID of its own");
            }
        }
        let (sls, environment) = (self.sls.to_owned(), self.environment.to_owned());
        Declaration { states, sls, environment, included_from: Vec::new(), site }
    }
}

impl High {
    pub fn absorb(&mut self, other: Self, problems: &mut Problems) {
        self.extensions.extend(other.extensions);
        self.exclusions.extend(other.exclusions);
        self.files.extend(other.files);
        for (id, second) in other.declarations {
            match self.declarations.entry(id) {
                Entry::Vacant(free) => drop(free.insert(second)),
                Entry::Occupied(taken) => {
                    let (id, first) = (taken.key(), taken.get());
                    let message = std::fmt::from_fn(|f| {
                        let (one, other, place) =
                            (first.file(), second.file(), first.site.near(""));
                        write!(
                            f,
                            "The conflicting ID '{id}' is found in SLS '{one}' ({place}) and SLS '{other}'; IDs must be unique"
                        )
                    });
                    problems.at(&second.site, "", message);
                }
            }
        }
    }

    pub fn into_value(self) -> Value {
        let entry =
            |(id, declaration): (String, Declaration)| (id.into(), declaration.into_value());
        let mut shown: Map = self.declarations.into_iter().map(entry).collect();
        if !self.extensions.is_empty() {
            let extensions =
                self.extensions.into_iter().map(|extension| Map::from([entry(extension)]));
            shown.insert("__extend__".into(), extensions.collect());
        }
        if !self.exclusions.is_empty() {
            shown.insert("__exclude__".into(), self.exclusions.into());
        }
        shown.into()
    }
}

impl Declaration {
    /// Gives each state that lacks an `order` the next number.
    pub fn number(&mut self, next: &mut u64) {
        for items in self.states.values_mut() {
            if !items.iter().any(|item| item.get("order").is_some()) {
                items.push(map! { "order" => *next }.into());
                *next += 1;
            }
        }
    }

    fn file(&self) -> String {
        format!("{}:{}", self.environment, self.sls)
    }

    fn into_value(self) -> Value {
        let mut shown: Map =
            self.states.into_iter().map(|(module, items)| (module.into(), items.into())).collect();
        shown.extend(map! { "__sls__" => self.sls, "__env__" => self.environment });
        if !self.included_from.is_empty() {
            shown.insert("__sls_included_from__".into(), self.included_from.into());
        }
        shown.into()
    }
}

//! One state: Salt's low chunk.

use std::collections::HashSet;

use brine_common::arguments;
use brine_sdk::{Map, Value, map};

use super::requisite::{Keyword, Requisite};
use crate::problems::{Problems, Site};
use crate::tree::Declaration;

#[derive(Clone)]
pub struct State {
    pub id: String,
    pub module: String,
    /// Empty in an extension that keeps the function.
    pub function: String,
    pub name: String,
    /// All but `name` and the requisites.
    pub arguments: Map,
    pub requisites: Vec<Requisite>,
    /// From 1, for a state that was made from `names`.
    pub name_order: usize,
    pub sls: String,
    pub environment: String,
    pub included_from: Vec<String>,
    pub site: Site,
    pub warnings: Vec<String>,
}

impl State {
    pub fn new(id: &str, module: &str, declaration: &Declaration) -> Self {
        Self {
            id: id.to_owned(),
            module: module.to_owned(),
            function: String::new(),
            name: id.to_owned(),
            arguments: Map::new(),
            requisites: Vec::new(),
            name_order: 0,
            sls: declaration.sls.clone(),
            environment: declaration.environment.clone(),
            included_from: declaration.included_from.clone(),
            site: declaration.site.clone(),
            warnings: Vec::new(),
        }
    }

    /// Takes what is listed under the state, or under an extension of it, over what it has.
    pub fn take(&mut self, items: &[Value], site: &Site, problems: &mut Problems) {
        let (mut has_function, mut own) = (false, Vec::new());
        for item in items {
            match item {
                Value::Map(arguments) => {
                    for (key, value) in arguments {
                        match key.as_str().and_then(Keyword::parse) {
                            Some(keyword) => {
                                self.replace(&mut own, keyword, keyword.read(value, site, problems))
                            }
                            None => self.set(key, value, site, problems),
                        }
                    }
                }
                Value::Str(word) if !word.trim().contains([' ', ':']) && !has_function => {
                    (self.function, has_function) = (word.clone(), true);
                }
                Value::Null => {}
                other => {
                    // It may hold a secret, as in `- password:hunter2`.
                    let text = other.to_string();
                    let word = text.split([' ', ':']).next().unwrap_or_default();
                    let (id, word) = (
                        &self.id,
                        if word == text && has_function { &self.function } else { word },
                    );
                    problems.at(site, word, format_args!("`{word}` in ID '{id}' is no argument; write `- {word}: value`, with a colon and a space"));
                }
            }
        }
        // Only the plain forms add to what an extended state has.
        self.requisites.retain(|earlier| {
            !earlier.keyword.is_reversed || own.iter().all(|it| it.keyword != earlier.keyword)
        });
        self.requisites.extend(own);
    }

    /// Salt heeds only the last of two `require` lists, and trees have been tested that way.
    fn replace(&mut self, own: &mut Vec<Requisite>, keyword: Keyword, new: Vec<Requisite>) {
        if let Some(lost) = own.extract_if(.., |it| it.keyword == keyword).last() {
            let place = lost.site.near(&keyword.to_string());
            self.warnings
                .push(format!("{place}: `{keyword}` is given twice; only the last counts"));
        }
        own.extend(new);
    }

    fn set(&mut self, key: &Value, value: &Value, site: &Site, problems: &mut Problems) {
        let word = key.as_str().unwrap_or_default();
        match (word, value) {
            ("name", name) => self.name = name.as_str().unwrap_or(&self.id).to_owned(),
            ("names", names) if names.as_list().is_none() => {
                problems.at(site, word, "`names` must be a list")
            }
            _ => drop(self.arguments.insert(key.clone(), value.clone())),
        }
    }

    /// A state for each of `names`, or else this one. It stops once there are more than `most`.
    pub fn expand(mut self, most: usize, problems: &mut Problems) -> Vec<Self> {
        let names = match self.arguments.shift_remove("names") {
            Some(Value::List(names)) if !names.is_empty() => names,
            _ => return vec![self],
        };
        let (mut states, mut seen) = (Vec::new(), HashSet::new());
        for entry in &names {
            let (name, own) = entry.as_map().and_then(Map::first).unwrap_or((entry, &Value::Null));
            if !seen.insert(name) {
                continue;
            }
            let mut state = Self { name: name.to_string(), name_order: seen.len(), ..self.clone() };
            let own = arguments::items(own);
            state.requisites.retain(|shared| {
                !own.iter().any(|item| item.get(&shared.keyword.to_string()).is_some())
            });
            state.take(own, &self.site, problems);
            states.push(state);
            if states.len() > most {
                break;
            }
        }
        states
    }

    pub fn argument(&self, name: &str) -> Option<&Value> {
        self.arguments.get(name).filter(|value| !value.is_null())
    }

    /// The key of its result.
    pub fn tag(&self) -> String {
        [&*self.module, &self.id, &self.name, &self.function].join("_|-")
    }

    pub fn to_map(&self) -> Map {
        let mut low = map! {
            "state" => &self.module,
            "fun" => &self.function,
            "name" => &self.name,
            "__id__" => &self.id,
            "__sls__" => &self.sls,
            "__env__" => &self.environment,
        };
        if !self.included_from.is_empty() {
            low.insert("__sls_included_from__".into(), self.included_from.clone().into());
        }
        low.extend(self.arguments.clone());
        for requisite in &self.requisites {
            let listed =
                low.entry(requisite.keyword.to_string().into()).or_insert(Value::List(Vec::new()));
            if let Value::List(listed) = listed {
                listed.push(requisite.to_value());
            }
        }
        low
    }
}

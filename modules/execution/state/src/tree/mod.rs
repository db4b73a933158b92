//! The state tree: rendering its files, and following top files and includes.

mod high;
mod includes;
mod top;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use brine_render::sls;
use brine_sdk::calls::Call;
use brine_sdk::fileserver::{self, DEFAULT_ENVIRONMENT};
use brine_sdk::value::{from_value, glob};
use brine_sdk::{Map, Result, Value, map};
use indexmap::IndexMap;

pub use high::{Declaration, High};

use crate::problems::Site;

/// For each environment, SLS names or globs, with the part of a top file that asks for each.
pub type Selection = IndexMap<String, Vec<(String, Option<Site>)>>;

pub struct Tree {
    /// The only environment to use, if one was named.
    saltenv: Option<String>,
    test: bool,
    /// The options of whoever serves the files.
    settings: Map,
    /// Each environment's SLS names, listed only when a glob needs them.
    listed: RefCell<HashMap<String, BTreeSet<String>>>,
}

impl Tree {
    pub fn new(saltenv: Option<String>, test: bool) -> Result<Self> {
        Ok(Self { saltenv, test, settings: fileserver::settings()?, listed: RefCell::default() })
    }

    pub fn environment(&self) -> String {
        self.saltenv.as_deref().unwrap_or(DEFAULT_ENVIRONMENT).to_owned()
    }

    pub fn setting(&self, name: &str) -> Option<&Value> {
        self.settings.get(name).filter(|value| !value.is_null())
    }

    /// The first of `paths` that exists.
    fn render(
        &self,
        environment: &str,
        sls: &str,
        paths: &[String],
    ) -> Result<Option<(Value, Site)>> {
        let mut opts = self.settings.clone();
        opts.extend(map! { "test" => self.test, "saltenv" => self.saltenv.as_ref() });
        let call =
            Call::new("template.sls").arg(paths.to_vec()).arg(environment).arg(sls).arg(opts);
        let Value::Map(mut rendered) = call.reply()?.value else { return Ok(None) };
        let data = rendered.swap_remove("data").unwrap_or_default();
        Ok(Some((data, Site::of(from_value(rendered.into())?))))
    }

    /// The SLS names that `pattern` stands for. One that matches nothing stands for itself.
    fn expand(&self, environment: &str, pattern: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if is_glob(pattern) {
            let mut listed = self.listed.borrow_mut();
            if !listed.contains_key(environment) {
                let files = fileserver::list(environment, "")?.files;
                listed.insert(
                    environment.to_owned(),
                    files.iter().filter_map(|path| sls::name(path)).collect(),
                );
            }
            names.extend(
                listed[environment].iter().filter(|name| glob::matches(pattern, name)).cloned(),
            );
        }
        Ok(if names.is_empty() { vec![pattern.to_owned()] } else { names })
    }
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

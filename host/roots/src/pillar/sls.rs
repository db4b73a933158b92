//! SLS files and their includes.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use brine_render::limits::MAX_DATA_DEPTH;
use brine_render::{Document, sls};
use brine_value::{Map, Value, glob, map};

use super::PillarError;
use super::compilation::{Compilation, Source, in_env};
use super::top::Selection;

const MAX_INCLUDE_DEPTH: usize = 32;

/// Lays the selected files over `pillar`, in order.
pub(super) fn merge_selection(
    compilation: &Compilation,
    selection: &Selection,
    pillar: &mut Map,
) -> Result<(), PillarError> {
    let mut tree = Tree {
        compilation,
        selection,
        all_names: None,
        own_data: HashMap::new(),
        open: Vec::new(),
    };
    for (pattern, top) in &selection.names {
        let blame = |message| top.error(pattern, message);
        for name in tree.expand(pattern, &blame)? {
            let data = tree.load(&name, &Map::new(), &blame)?;
            compilation.merge(pillar, data).map_err(blame)?;
        }
    }
    Ok(())
}

/// Makes an error that points at the line which asked for a file.
type Blame<'a> = &'a dyn Fn(String) -> PillarError;

/// One environment's SLS files.
struct Tree<'a> {
    compilation: &'a Compilation<'a>,
    selection: &'a Selection,
    /// Listed only if there is a glob to expand.
    all_names: Option<BTreeSet<String>>,
    /// The data of each file rendered so far, without its includes. As in Salt, this is what a
    /// later include of the file gives, which also ends cycles.
    own_data: HashMap<String, Map>,
    /// The files whose includes are being read.
    open: Vec<String>,
}

/// An item of `include`.
struct Include {
    name: String,
    defaults: Option<Map>,
    key: Option<String>,
}

impl Tree<'_> {
    fn expand(&mut self, pattern: &str, blame: Blame) -> Result<Vec<String>, PillarError> {
        if !pattern.contains(['*', '?', '[']) {
            return Ok(vec![pattern.to_owned()]);
        }
        if self.all_names.is_none() {
            let listing = self.compilation.settings.roots.list(&self.selection.env, "");
            let files = listing.map_err(|error| blame(error.to_string()))?.files;
            self.all_names = Some(files.iter().filter_map(|path| sls::name(path)).collect());
        }
        let names = self.all_names.iter().flatten().filter(|name| glob::matches(pattern, name));
        let names: Vec<String> = names.cloned().collect();
        Ok(if names.is_empty() { vec![pattern.to_owned()] } else { names })
    }

    fn find(&self, name: &str, blame: Blame) -> Result<Option<Source>, PillarError> {
        match self.compilation.find(&self.selection.env, &sls::paths(name)) {
            Err(PillarError::Roots(error)) => Err(blame(error.to_string())),
            other => other,
        }
    }

    /// A file's data, laid over that of its includes.
    fn load(&mut self, name: &str, defaults: &Map, blame: Blame) -> Result<Map, PillarError> {
        let env = &self.selection.env;
        let source = match self.find(name, blame)? {
            Some(source) => source,
            None if self.selection.may_be_missing.contains(name) => return Ok(Map::new()),
            None => {
                return Err(blame(format!("there is no SLS {name:?} in the environment {env:?}")));
            }
        };
        if self.open.len() > MAX_INCLUDE_DEPTH {
            return Err(blame(format!("includes nest more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let mut variables = sls::variables(env, name, &source.path);
        variables.extend(defaults.clone());
        let mut document = self.compilation.render(env, &source, variables)?;
        let mut own = match mem::take(&mut document.data) {
            Value::Map(own) => own,
            empty if !empty.is_truthy() => Map::new(),
            other => {
                let message =
                    format!("an SLS file must hold a mapping, but this is {}", other.kind());
                return Err(in_env(env)(document.error_near("", message)));
            }
        };
        let includes = own.shift_remove("include");
        self.own_data.insert(name.to_owned(), own.clone());
        let Some(includes) = includes else {
            return Ok(own);
        };

        self.open.push(name.to_owned());
        let mut data = self.load_includes(&includes, &source.path, &document, defaults)?;
        self.open.pop();
        self.compilation.merge(&mut data, own).map_err(blame)?;
        Ok(data)
    }

    /// Loads a file as if nothing had been rendered yet but the files that include it.
    fn load_afresh(
        &mut self,
        name: &str,
        defaults: &Map,
        blame: Blame,
    ) -> Result<Map, PillarError> {
        let mut outer = mem::take(&mut self.own_data);
        self.own_data.extend(self.open.iter().filter_map(|name| outer.remove_entry(name)));
        let data = self.load(name, defaults, blame);
        outer.extend(self.own_data.drain());
        self.own_data = outer;
        data
    }

    fn load_includes(
        &mut self,
        includes: &Value,
        path: &str,
        document: &Document,
        inherited: &Map,
    ) -> Result<Map, PillarError> {
        let error =
            |near: &str, message| in_env(&self.selection.env)(document.error_near(near, message));
        let includes = Include::parse_list(includes)
            .map_err(|message| error("include", message.to_owned()))?;
        let (mut data, mut defaults) = (Map::new(), inherited);
        for include in &includes {
            let blame = |message| error(&include.name, message);
            // As in Salt, defaults hold for the includes that follow, and for theirs.
            defaults = include.defaults.as_ref().unwrap_or(defaults);
            for name in self.resolve(&include.name, path, &blame)? {
                let is_tailored = include.key.is_some() || include.defaults.is_some();
                let mut included = match self.own_data.get(&name) {
                    Some(own) if !is_tailored || self.open.contains(&name) => own.clone(),
                    _ if is_tailored => self.load_afresh(&name, defaults, &blame)?,
                    _ => self.load(&name, defaults, &blame)?,
                };
                if let Some(key) = include.key.as_ref().filter(|_| !included.is_empty()) {
                    included = key.rsplit(':').fold(included, |inner, step| map! { step => inner });
                }
                self.compilation.merge(&mut data, included).map_err(blame)?;
            }
        }
        Ok(data)
    }

    /// The files that the one at `path` means by `name`.
    fn resolve(
        &mut self,
        name: &str,
        path: &str,
        blame: Blame,
    ) -> Result<Vec<String>, PillarError> {
        let full = sls::resolve(name, path)
            .ok_or_else(|| blame("this include leaves the roots".into()))?;
        let names = self.expand(&full, blame)?;
        // Salt also looks for a relative name from the roots, and some trees rely on that.
        let bare = name.trim_start_matches('.');
        if name != bare
            && self.find(&names[0], blame)?.is_none()
            && self.find(bare, blame)?.is_some()
        {
            return Ok(vec![bare.to_owned()]);
        }
        Ok(names)
    }
}

impl Include {
    fn parse_list(includes: &Value) -> Result<Vec<Self>, &'static str> {
        match includes {
            Value::Null => Ok(Vec::new()),
            other => {
                other.as_list().ok_or("`include` must be a list")?.iter().map(Self::parse).collect()
            }
        }
    }

    fn parse(item: &Value) -> Result<Self, &'static str> {
        const FORM: &str = "an include must be an SLS name, with `defaults` and `key` indented below it if it has them";
        let (name, options) = match item {
            Value::Map(map) if map.len() == 1 => map.first().ok_or(FORM)?,
            name => (name, &Value::Null),
        };
        if !matches!((name, options), (Value::Str(_) | Value::Int(_), Value::Null | Value::Map(_)))
        {
            return Err(FORM);
        }
        let option = |name| options.get(name).filter(|value| value.is_truthy());
        let key = option("key").map(Value::to_string);
        if key.as_ref().is_some_and(|key| key.split(':').count() > MAX_DATA_DEPTH) {
            return Err("this include's `key` has too many parts");
        }
        let defaults = option("defaults")
            .map(|defaults| defaults.as_map().cloned().ok_or("`defaults` must be a mapping"));
        Ok(Self { name: name.to_string(), defaults: defaults.transpose()?, key })
    }
}

//! Reading SLS files, each once, together with those that they include.

use std::collections::HashSet;

use brine_render::sls;
use brine_sdk::{Map, Value};

use super::high::File;
use super::{High, Selection, Tree};
use crate::problems::{Problems, Site, Source, cause};

const MAX_INCLUDE_DEPTH: usize = 100;
/// Where Salt starts to number states, which leaves the smaller numbers to `order`.
const FIRST_NUMBER: u64 = 10_000;

impl Tree {
    pub fn load(&self, selection: Selection, problems: &mut Problems) -> High {
        let (mut loader, mut high) = (Loader::new(self, problems), High::default());
        for (environment, names) in selection {
            for (name, site) in names {
                let found =
                    loader.named(&environment, &name, site.as_ref().map(|site| (site, &*name)));
                high.absorb(found, loader.problems);
            }
        }
        high
    }

    /// Takes `data` as if a file had rendered to it.
    pub fn adopt(&self, data: Map, problems: &mut Problems) -> High {
        let (environment, site) = (&self.environment(), &Site::of(Source::default()));
        Loader::new(self, problems).contents(&File { sls: "", environment, site }, data)
    }
}

struct Loader<'a> {
    tree: &'a Tree,
    problems: &'a mut Problems,
    seen: HashSet<(String, String)>,
    next_number: u64,
    depth: usize,
}

/// The place that names an SLS, and the name as it is written there.
type Mention<'a> = Option<(&'a Site, &'a str)>;

impl<'a> Loader<'a> {
    fn new(tree: &'a Tree, problems: &'a mut Problems) -> Self {
        Self { tree, problems, seen: HashSet::new(), next_number: FIRST_NUMBER, depth: 0 }
    }

    fn named(&mut self, environment: &str, pattern: &str, mention: Mention) -> High {
        let mut high = High::default();
        let names = self.tree.expand(environment, pattern).unwrap_or_else(|error| {
            self.unreadable(mention, cause(&error));
            Vec::new()
        });
        for sls in names {
            if !self.seen.insert((environment.to_owned(), sls.clone())) {
                continue;
            }
            match self.tree.render(environment, &sls, &sls::paths(&sls)) {
                Ok(Some((Value::Map(data), site))) => {
                    let found = self.contents(&File { sls: &sls, environment, site: &site }, data);
                    high.absorb(found, self.problems);
                }
                Ok(Some((data, _))) if !data.is_truthy() => high.files.push(sls),
                Ok(Some((data, site))) => {
                    let message = format!(
                        "SLS '{sls}' must map IDs to states, but renders to {}",
                        data.kind()
                    );
                    self.unreadable(Some((&site, "")), message);
                }
                Ok(None) => self.unreadable(
                    mention,
                    format!("No matching sls found for '{sls}' in env '{environment}'"),
                ),
                Err(error) => self.unreadable(
                    None,
                    format!("Rendering SLS '{environment}:{sls}' failed: {}", cause(&error)),
                ),
            }
        }
        high
    }

    /// A file's own states come first in the data, but its includes are numbered first.
    fn contents(&mut self, file: &File, mut data: Map) -> High {
        let includes = data.shift_remove("include");
        let mut high = file.read(data, self.problems);
        let (own, site) = (high.declarations.len(), file.site.under("include"));
        match includes {
            None => {}
            Some(Value::List(_)) if self.depth == MAX_INCLUDE_DEPTH => {
                self.unreadable(
                    Some((&site, "")),
                    format!("includes nest more than {MAX_INCLUDE_DEPTH} deep"),
                );
            }
            Some(Value::List(includes)) => {
                for include in &includes {
                    let included = self.include(file, include, &site);
                    high.absorb(included, self.problems);
                }
            }
            Some(_) => self.unreadable(Some((&site, "")), "`include` must be a list".into()),
        }
        if self.tree.setting("state_auto_order").is_none_or(Value::is_truthy) {
            for declaration in high.declarations.values_mut().take(own) {
                declaration.number(&mut self.next_number);
            }
        }
        high
    }

    fn include(&mut self, file: &File, include: &Value, site: &Site) -> High {
        let (environment, written) = match include.as_map().and_then(Map::first) {
            Some((environment, name)) => (environment.to_string(), name.to_string()),
            None => (file.environment.to_owned(), include.to_string()),
        };
        let mention = Some((site, &*written));
        let name = match written.starts_with('.') {
            true => sls::resolve(&written, file.site.path()),
            false => Some(written.clone()),
        };
        let Some(name) = name else {
            self.unreadable(
                mention,
                format!("the include '{written}' has more dots than there are folders above it"),
            );
            return High::default();
        };
        self.depth += 1;
        let mut high = self.named(&environment, name.trim_end_matches('.'), mention);
        self.depth -= 1;
        for declaration in high.declarations.values_mut() {
            declaration.included_from.push(file.sls.to_owned());
        }
        high
    }

    fn unreadable(&mut self, mention: Mention, message: String) {
        self.problems.is_incomplete = true;
        match mention {
            Some((site, word)) => self.problems.at(site, word, message),
            None => self.problems.add(message),
        }
    }
}

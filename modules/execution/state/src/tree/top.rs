//! Top files: which SLS files a minion gets.

use std::collections::HashSet;

use brine_common::arguments;
use brine_render::sls;
use brine_sdk::calls::Call;
use brine_sdk::fileserver::DEFAULT_ENVIRONMENT;
use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, config};
use indexmap::IndexMap;

use super::{Selection, Tree};
use crate::problems::{Problems, Site, cause};

/// For each environment, what is listed under each target.
type Sections = IndexMap<String, IndexMap<String, (Vec<Value>, Site)>>;

impl Tree {
    pub fn select(&self, file: Option<&str>, problems: &mut Problems) -> Selection {
        let mut selection = Selection::new();
        for (environment, targets) in self.sections(file, problems) {
            if self.saltenv.as_ref().is_some_and(|only| *only != environment) {
                continue;
            }
            for (target, (items, site)) in targets {
                if let Err(error) =
                    self.choose(&environment, &target, &items, &site, &mut selection)
                {
                    problems.at(&site, "", cause(&error));
                }
            }
        }
        selection
    }

    fn choose(
        &self,
        environment: &str,
        target: &str,
        items: &[Value],
        site: &Site,
        selection: &mut Selection,
    ) -> Result<()> {
        let kind = items.iter().find_map(|item| item.get("match"));
        if !self.is_target(target, &kind.map_or("compound".into(), Value::to_string))? {
            return Ok(());
        }
        selection.entry(environment.to_owned()).or_default();
        for item in items.iter().filter(|item| !item.is_null()) {
            let (environment, name) = match item.as_map().and_then(Map::first) {
                None => (environment.to_owned(), item),
                Some((key, Value::Map(inner))) if key.as_str() == Some("subfilter") => {
                    for (target, items) in inner {
                        self.choose(
                            environment,
                            &target.to_string(),
                            arguments::items(items),
                            site,
                            selection,
                        )?;
                    }
                    continue;
                }
                Some((other, name)) if self.environments().contains(other) => {
                    (other.to_string(), name)
                }
                Some(_option) => continue,
            };
            selection.entry(environment).or_default().push((name.to_string(), Some(site.clone())));
        }
        Ok(())
    }

    fn is_target(&self, target: &str, kind: &str) -> Result<bool> {
        let compound = |target: &str| {
            let nodegroups = self.setting("nodegroups").cloned();
            Call::new("match.compound").arg(target).keyword("nodegroups", nodegroups).run()
        };
        match kind {
            // Most targets are this plain, and need no other module.
            "compound" | "glob" if !target.contains(['@', ' ', '(']) => Ok(glob::matches(
                target,
                &config::get::<Value>("id")?.unwrap_or_default().to_string(),
            )),
            "compound" => compound(target),
            "nodegroup" => compound(&format!("N@{target}")),
            kind => Call::new(format!("match.{kind}")).arg(target).run(),
        }
    }

    fn environments(&self) -> &[Value] {
        self.setting("environments").and_then(Value::as_list).unwrap_or_default()
    }

    /// Combines the environments' top files by `top_file_merging_strategy`.
    fn sections(&self, file: Option<&str>, problems: &mut Problems) -> Sections {
        let text = |name| self.setting(name).map(Value::to_string);
        let path = file.map(str::to_owned).or(text("state_top")).unwrap_or("top.sls".into());
        let path = path.trim_start_matches("salt://").trim_start_matches('/');
        let strategy = text("top_file_merging_strategy").unwrap_or_default();
        let mut environments: Vec<String> = match self.saltenv.clone().or(text("state_top_saltenv"))
        {
            Some(only) => vec![only],
            None => self.environments().iter().map(Value::to_string).collect(),
        };
        environments.sort_by_key(|name| name != DEFAULT_ENVIRONMENT);

        let mut merged = Sections::new();
        for owner in &environments {
            let mut own = self.read_top(owner, path, problems);
            if own.is_empty() && strategy == "same" {
                let fallback = text("default_top").unwrap_or(DEFAULT_ENVIRONMENT.into());
                own = self.read_top(&fallback, path, problems);
            }
            for (environment, targets) in own {
                let counts = match &*strategy {
                    "merge_all" => true,
                    "same" => environment == *owner,
                    _ => {
                        owner == DEFAULT_ENVIRONMENT
                            || (environment == *owner && !merged.contains_key(owner))
                    }
                };
                for (target, (items, site)) in targets.into_iter().filter(|_| counts) {
                    let section = merged.entry(environment.clone()).or_default();
                    let (listed, _) = section.entry(target).or_insert((Vec::new(), site));
                    let new: Vec<_> =
                        items.into_iter().filter(|item| !listed.contains(item)).collect();
                    listed.extend(new);
                }
            }
        }
        merged
    }

    /// One environment's top file, and those that it includes.
    fn read_top(&self, environment: &str, path: &str, problems: &mut Problems) -> Sections {
        let (mut sections, mut seen) = (Sections::new(), HashSet::new());
        let mut files = vec![vec![path.to_owned()]];
        while let Some(paths) = files.pop() {
            let (data, site) = match self.render(environment, "", &paths) {
                Ok(Some(rendered)) => rendered,
                Ok(None) => continue,
                Err(error) => {
                    problems.add(format_args!(
                        "Rendering the top file of '{environment}' failed: {}",
                        cause(&error)
                    ));
                    continue;
                }
            };
            for (key, body) in
                entries(data, &site, "a top file must map environments to targets", problems)
            {
                let site = site.under(&key);
                if key == "include" {
                    let names = arguments::items(&body)
                        .iter()
                        .map(|name| self.expand(environment, &name.to_string()));
                    let names = names.flatten().flatten().filter(|name| seen.insert(name.clone()));
                    // `files` is taken from its end.
                    let paths: Vec<_> = names.map(|name| sls::paths(&name).to_vec()).collect();
                    files.splice(0..0, paths.into_iter().rev());
                    continue;
                }
                for (target, items) in
                    entries(body, &site, "an environment must map targets to lists", problems)
                {
                    let site = site.under(&target);
                    if items.as_list().is_none() {
                        problems.at(
                            &site,
                            "",
                            "a target must have a list of SLS names, each after a `- `",
                        );
                        continue;
                    }
                    sections
                        .entry(key.clone())
                        .or_default()
                        .insert(target, (arguments::items(&items).to_vec(), site));
                }
            }
        }
        sections
    }
}

/// A template may well leave nothing where a mapping would be.
fn entries(value: Value, site: &Site, rule: &str, problems: &mut Problems) -> Vec<(String, Value)> {
    match value {
        Value::Map(map) => {
            return map.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
        }
        Value::Null => {}
        other => problems.at(site, "", format_args!("{rule}, but this is {}", other.kind())),
    }
    Vec::new()
}

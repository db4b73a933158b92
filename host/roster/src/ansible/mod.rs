//! Ansible's inventories: hosts in groups, groups in groups, and variables on both.

mod budget;
mod ini;
mod pattern;
mod variables;
mod yaml;

use std::collections::BTreeSet;
use std::path::Path;

use brine_model::MinionId;
use brine_value::{Map, Value, map};
use indexmap::{IndexMap, IndexSet};

use crate::{Error, MAX_DEVICES, Result, Roster, read_text, too_many_devices};
use budget::Budget;
use variables::Folder;

const ALL: &str = "all";
const UNGROUPED: &str = "ungrouped";
const MAX_GROUP_DEPTH: usize = 32;

/// What either format says. A group's number is its place in `groups`.
struct Inventory {
    hosts: IndexMap<MinionId, Host>,
    groups: IndexMap<String, Group>,
    budget: Budget,
}

#[derive(Default)]
struct Host {
    groups: BTreeSet<usize>,
    variables: Map,
}

#[derive(Default)]
struct Group {
    parents: BTreeSet<usize>,
    variables: Map,
}

pub fn read(path: &Path) -> Result<Roster> {
    if path.is_dir() {
        return Err(Error::of(path, "this is a folder; name the inventory file in it"));
    }
    let text = read_text(path)?;
    if text.starts_with("#!/") {
        return Err(Error::of(
            path,
            "inventory scripts are not run; save its --list output, and name that",
        ));
    }
    let groups = [ALL, UNGROUPED].map(|name| (name.to_owned(), Group::default())).into();
    let mut inventory = Inventory { hosts: IndexMap::new(), groups, budget: Budget::default() };
    match is_yaml(path, &text) {
        true => yaml::read(path, &text, &mut inventory)?,
        false => ini::read(path, &text, &mut inventory)?,
    }
    inventory.into_roster(path)
}

fn is_yaml(path: &Path, text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let first = lines.find_map(|line| line.split_whitespace().next()).unwrap_or_default();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yml" | "yaml" | "json") => true,
        Some("ini") => false,
        _ => first.starts_with(['-', '{', '%']) || first.ends_with(':'),
    }
}

impl Inventory {
    fn group(&mut self, name: &str) -> usize {
        self.groups
            .get_index_of(name)
            .unwrap_or_else(|| self.groups.insert_full(name.to_owned(), Group::default()).0)
    }

    /// `pattern` may have ranges, and a port.
    fn add_hosts(&mut self, group: usize, pattern: &str, variables: &Map) -> Result<(), String> {
        let (names, port) = pattern::expand(pattern)?;
        self.budget.list_hosts(names.len(), variables)?;
        for name in names {
            let host =
                self.hosts.entry(name.parse().map_err(|error| format!("{error}"))?).or_default();
            host.groups.insert(group);
            host.variables
                .extend(port.into_iter().flat_map(|port| map! { "ansible_port" => port }));
            host.variables.extend(variables.clone());
        }
        if self.hosts.len() > MAX_DEVICES { Err(too_many_devices()) } else { Ok(()) }
    }

    fn into_roster(mut self, path: &Path) -> Result<Roster> {
        let depths = self.depths().map_err(|problem| Error::of(path, problem))?;
        let (group_files, host_files) =
            (Folder::beside(path, "group_vars")?, Folder::beside(path, "host_vars")?);
        let filed = self.groups.keys().map(|name| group_files.variables(name));
        let filed = filed.collect::<Result<Vec<_>>>()?;
        let mut roster = Roster::default();
        let mut members = vec![Vec::new(); self.groups.len()];
        for (id, host) in std::mem::take(&mut self.hosts) {
            let groups = self.groups_of(&host, &depths);
            let links = groups.iter().map(|group| 1 + self.groups[*group].parents.len()).sum();
            self.budget.follow(links).map_err(|problem| Error::of(path, problem))?;
            // Ansible's order: the inventory's groups, their files, the host, and its file.
            let stated = groups.iter().map(|group| &self.groups[*group].variables);
            let mut variables = Map::new();
            for inherited in stated.chain(groups.iter().map(|group| &filed[*group])) {
                self.budget.inherit(inherited).map_err(|problem| Error::of(path, problem))?;
                variables.extend(inherited.clone());
            }
            variables.extend(host.variables.into_iter().chain(host_files.variables(id.as_str())?));
            let entry = variables::entry(&id, variables)
                .map_err(|problem| Error::of(path, format_args!("{id}: {problem}")))?;
            groups.iter().for_each(|group| members[*group].push(id.clone()));
            roster.devices.insert(id, entry);
        }
        roster.groups = self.groups.into_keys().zip(members).collect();
        Ok(roster)
    }

    /// How far each group is below `all`, by its longest way.
    fn depths(&self) -> Result<Vec<usize>, String> {
        let mut depths: Vec<_> = self.groups.keys().map(|name| usize::from(name != ALL)).collect();
        let mut settled = false;
        while !std::mem::replace(&mut settled, true) {
            for (number, (name, group)) in self.groups.iter().enumerate() {
                match group.parents.iter().map(|parent| depths[*parent] + 1).max() {
                    Some(depth) if depth > MAX_GROUP_DEPTH => {
                        return Err(format!(
                            "the groups above {name} hold each other, or nest more than \
                             {MAX_GROUP_DEPTH} deep"
                        ));
                    }
                    Some(depth) if depth > depths[number] => {
                        (depths[number], settled) = (depth, false)
                    }
                    _ => {}
                }
            }
        }
        Ok(depths)
    }

    /// All that hold the host, the one with the last word last.
    fn groups_of(&self, host: &Host, depths: &[usize]) -> Vec<usize> {
        let (all, ungrouped) = (0, 1);
        let mut found: IndexSet<_> =
            host.groups.iter().copied().filter(|group| *group > ungrouped).collect();
        if found.is_empty() {
            found.insert(ungrouped);
        }
        let mut next = 0;
        while let Some(group) = found.get_index(next).copied() {
            found.extend(&self.groups[group].parents);
            next += 1;
        }
        found.insert(all);
        found.sort_by_cached_key(|number| {
            let priority = self.groups[*number].variables.get("ansible_group_priority");
            let name = self.groups.get_index(*number).map(|(name, _)| name);
            (depths[*number], priority.and_then(Value::as_i64).unwrap_or(1), name)
        });
        found.into_iter().collect()
    }
}

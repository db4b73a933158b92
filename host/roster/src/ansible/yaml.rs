//! An inventory in YAML, or in the JSON that `ansible-inventory --list` prints.

use std::path::Path;

use brine_render::Format;
use brine_value::{Map, Value};

use super::Inventory;
use crate::{Error, Result, text_key};

pub fn read(path: &Path, text: &str, inventory: &mut Inventory) -> Result<()> {
    let mut groups = load(path, text)?;
    let listed = groups.shift_remove("_meta").unwrap_or_default();
    let mut read = || {
        if groups.contains_key("plugin") {
            return Err("inventory plugins are not run; save `ansible-inventory --list`".to_owned());
        }
        for (name, body) in &groups {
            group(inventory, text_key(name)?, body)?;
        }
        for (host, variables) in entries(listed.get("hostvars").unwrap_or(&Value::Null))? {
            inventory.add_hosts(0, host, &mapping(variables, host)?)?;
        }
        Ok(())
    };
    read().map_err(|problem| Error::of(path, problem))
}

/// A file that holds a mapping, or nothing.
pub fn load(path: &Path, text: &str) -> Result<Map> {
    if text.contains("$ANSIBLE_VAULT;") {
        return Err(Error::of(path, "Ansible Vault is not supported; keep secrets in pillar"));
    }
    let data = Format::Yaml.load(text).map_err(|(line, problem)| Error::at(path, line, problem))?;
    mapping(&data, "the file").map_err(|problem| Error::of(path, problem))
}

/// Returns the group's number.
fn group(inventory: &mut Inventory, name: &str, body: &Value) -> Result<usize, String> {
    let number = inventory.group(name);
    let parts = match body {
        Value::List(_) => Map::from([("hosts".into(), body.clone())]),
        _ => mapping(body, &format!("the group {name}"))?,
    };
    for (key, part) in &parts {
        let within = |problem| format!("{name}: {key}: {problem}");
        match key.as_str() {
            Some("vars") => {
                inventory.groups[number].variables.extend(mapping(part, "it").map_err(within)?)
            }
            Some("hosts") => {
                for (host, variables) in entries(part).map_err(within)? {
                    let variables = mapping(variables, host).map_err(within)?;
                    inventory.add_hosts(number, host, &variables).map_err(within)?;
                }
            }
            Some("children") => {
                for (child, body) in entries(part).map_err(within)? {
                    let child = group(inventory, child, body)?;
                    inventory.groups[child].parents.insert(number);
                }
            }
            _ => return Err(within("a group has only `hosts`, `children` and `vars`".to_owned())),
        }
    }
    Ok(number)
}

/// Names with what belongs to each; they may also come as a list, or one alone.
fn entries(value: &Value) -> Result<Vec<(&str, &Value)>, String> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Map(map) => map.iter().map(|(name, body)| Ok((text_key(name)?, body))).collect(),
        Value::List(names) if names.iter().any(|name| name.as_map().is_some()) => {
            Err("write each as `name:`, without a dash before it".to_owned())
        }
        names => (names.as_list().unwrap_or(std::slice::from_ref(names)).iter())
            .map(|name| Ok((text_key(name)?, &Value::Null)))
            .collect(),
    }
}

fn mapping(value: &Value, what: &str) -> Result<Map, String> {
    match value {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(map.clone()),
        other => Err(format!("{what} must hold lines of `name: value`, not {}", other.kind())),
    }
}

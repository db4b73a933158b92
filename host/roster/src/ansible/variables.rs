//! Ansible's variables: their files, and what they mean to a device.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_model::MinionId;
use brine_value::{Map, Value, map};

use crate::{Entry, Error, Result, read_text};

/// Each option of a device, and the variables that give it, after `ansible_`. The last holds.
const OPTIONS: [(&str, &[&str]); 6] = [
    ("host", &["host", "ssh_host"]),
    ("port", &["port", "ssh_port", "httpapi_port"]),
    ("username", &["user", "ssh_user"]),
    ("passwd", &["password", "ssh_pass", "ssh_password", "httpapi_pass", "httpapi_password"]),
    ("secret", &["sudo_pass", "become_password", "become_pass"]),
    ("key_file", &["private_key_file", "ssh_private_key_file"]),
];

/// `group_vars` or `host_vars`: for each name, its files.
pub struct Folder(BTreeMap<String, Vec<PathBuf>>);

impl Folder {
    pub fn beside(inventory: &Path, name: &str) -> Result<Self> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for path in listing(&inventory.with_file_name(name))? {
            let name = if has_extension(&path) { path.file_stem() } else { path.file_name() };
            files.entry(name.unwrap_or_default().to_string_lossy().into()).or_default().push(path);
        }
        Ok(Self(files))
    }

    pub fn variables(&self, name: &str) -> Result<Map> {
        let mut variables = Map::new();
        for path in self.0.get(name).into_iter().flatten() {
            let mut files = vec![path.clone()];
            if path.is_dir() {
                files = listing(path)?;
                files.retain(|file| {
                    file.is_file() && (has_extension(file) || file.extension().is_none())
                });
            }
            for file in files {
                variables.extend(super::yaml::load(&file, &read_text(&file)?)?);
            }
        }
        Ok(variables)
    }
}

/// Whether a variable is text, whatever it looks like.
pub fn is_text(name: &str) -> bool {
    name.contains("pass") || name.ends_with("user")
}

pub fn entry(id: &MinionId, mut variables: Map) -> Result<Entry, String> {
    let mut options = Map::new();
    for (option, names) in OPTIONS {
        for name in names.iter().map(|name| format!("ansible_{name}")) {
            match variables.get(&*name) {
                None | Some(Value::Null) => {}
                // It would be sent to the device as it stands.
                Some(Value::Str(text)) if text.contains("{{") && text.contains("}}") => {
                    return Err(format!("`{name}` is a template, which only Ansible can fill in"));
                }
                Some(value) => drop(options.insert(option.into(), value.clone())),
            }
        }
    }
    let mut implied = map! { "host" => id.as_str() };
    if let Some(system) = variables.get("ansible_network_os").and_then(Value::as_str) {
        implied.extend(map! { "proxytype" => system.rsplit('.').next() });
    }
    variables.retain(|name, _| !name.to_string().starts_with("ansible_"));
    options.extend(variables);
    Ok(Entry { implied, ..Entry::from_options(options)? })
}

fn has_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["yml", "yaml", "json"].iter().any(|it| extension == *it))
}

/// Sorted, without hidden files and editors' backups. A folder that is absent is empty.
fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| Error::of(folder, error))?,
    };
    let is_wanted = |name: &str| !name.starts_with('.') && !name.ends_with('~');
    let entries = entries.flatten().filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

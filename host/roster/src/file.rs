//! The file roster: Jinja, then YAML.

use std::path::Path;

use brine_render::{Context, Host, render_data};
use brine_value::{Map, Value};

use crate::{Entry, Error, Result, Roster, read_text, text_key};

/// At the top of a file, one of these has lost its indentation.
const OPTIONS: [&str; 9] =
    ["driver", "grains", "host", "passwd", "password", "pillar", "port", "proxytype", "username"];

const IS_ANSIBLE: &str = "this looks like an Ansible inventory; read it with --roster ansible";

/// What a roster's template can reach: files beside it, and the environment.
struct Surroundings<'a>(&'a Path);

pub fn read(path: &Path, opts: &Value) -> Result<Roster> {
    let text = read_text(path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let located = |mut error: brine_render::Error| {
        error.place.file = folder.join(&error.place.file).display().to_string();
        Error(error.to_string())
    };
    let nothing = &Map::new().into();
    let grains = opts.get("grains").unwrap_or(nothing);
    let context = Context { grains, pillar: nothing, opts, variables: Map::new() };
    let is_ini =
        || text.lines().any(|line| line.starts_with('[') && line.trim_end().ends_with(']'));
    let mut document = match render_data(&name, &text, &context, &mut Surroundings(folder)) {
        Err(error) if is_ini() => return Err(Error(format!("{}; {IS_ANSIBLE}", located(error)))),
        rendered => rendered.map_err(located)?,
    };
    let devices = match std::mem::take(&mut document.data) {
        Value::Null => Map::new(),
        Value::Map(devices) => devices,
        other => {
            let found = other.kind();
            return Err(Error::of(
                path,
                format_args!("expected a line `ID:` for each device, found {found}"),
            ));
        }
    };
    let mut roster = Roster::default();
    for (id, options) in devices {
        add(&mut roster, &id, options)
            .map_err(|problem| located(document.error_near(&id.to_string(), problem)))?;
    }
    Ok(roster)
}

fn add(roster: &mut Roster, id: &Value, options: Value) -> Result<(), String> {
    let id = text_key(id)?;
    if OPTIONS.contains(&id) {
        return Err(format!("`{id}` is an option; indent it beneath its device"));
    }
    let options = match options {
        Value::Null => Map::new(),
        Value::Map(group) if group.contains_key("hosts") || group.contains_key("children") => {
            return Err(IS_ANSIBLE.to_owned());
        }
        Value::Map(options) => options,
        other => {
            return Err(format!("{id} must have options as `name: value`, not {}", other.kind()));
        }
    };
    let entry = Entry::from_options(options).map_err(|problem| format!("{id}: {problem}"))?;
    roster.add(id.parse().map_err(|error| format!("{error}"))?, entry)
}

impl Host for Surroundings<'_> {
    fn template(&mut self, path: &str) -> Result<Option<String>, String> {
        let path = self.0.join(path);
        path.is_file().then(|| read_text(&path)).transpose().map_err(|error| error.0)
    }

    fn has_function(&self, function: &str) -> bool {
        function == "environ.get"
    }

    fn call(&mut self, _function: &str, args: Vec<Value>, kwargs: Map) -> Result<Value, String> {
        let key = args.first().or(kwargs.get("key")).and_then(Value::as_str);
        Ok(match std::env::var_os(key.ok_or("`key` must be a string")?) {
            Some(value) => value.to_string_lossy().into_owned().into(),
            None => args.get(1).or(kwargs.get("default")).cloned().unwrap_or("".into()),
        })
    }
}

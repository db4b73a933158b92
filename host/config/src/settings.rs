//! The options of one role, merged from its files, each remembering where it was written.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_value::{Map, Value, from_value, glob, merge};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::Error;

const MAX_INCLUDE_DEPTH: usize = 8;
const MAX_SECONDS: f64 = 100.0 * 365.0 * 86_400.0;

/// Options of returners are under these keys, or have a dot in their name.
const RETURNERS: &[&str] = &["alternative", "http", "rawfile_json", "redis", "returner", "syslog"];

/// Options of parts of Salt that Brine lacks, which are no slips of the keyboard.
const LACKING: &str = "engines external_auth reactor rest_cherrypy rest_tornado startup_states";

#[derive(Clone)]
pub(crate) struct Settings {
    main_file: PathBuf,
    values: Map,
    files: IndexMap<String, PathBuf>,
    asked_for: HashSet<String>,
}

/// A file of YAML that holds a mapping. An absent or empty file is an empty one.
pub fn read_yaml(file: &Path) -> Result<Map, Error> {
    let failed = |problem: String| Error::File { file: file.to_owned(), problem };
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| failed(error.to_string()))?,
    };
    let loaded = brine_yaml::decode(&bytes).and_then(|text| brine_yaml::load(&text));
    match loaded.map_err(|error| failed(error.to_string()))? {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(map),
        other => Err(failed(format!("expected lines of `name: value`, found {}", other.kind()))),
    }
}

impl Settings {
    /// Reads `folder/role`, then `folder/role.d/*.conf`, and what those `include`.
    pub fn load(folder: &Path, role: &str) -> Result<Self, Error> {
        let main_file = folder.join(role);
        let mut settings = Self {
            main_file: main_file.clone(),
            values: Map::new(),
            files: IndexMap::new(),
            asked_for: HashSet::new(),
        };
        let included = settings.merge_file(&main_file)?;
        let drop_ins = settings.or("default_include", format!("{role}.d/*.conf"))?;
        settings.include(&main_file, [vec![drop_ins], included].concat(), 0)?;
        Ok(settings)
    }

    /// Returns the patterns that the file includes.
    fn merge_file(&mut self, file: &Path) -> Result<Vec<String>, Error> {
        let mut options = read_yaml(file)?;
        let included = match options.shift_remove("include") {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::List(patterns)) => patterns.iter().map(Value::to_string).collect(),
            Some(pattern) => vec![pattern.to_string()],
        };
        self.files.extend(options.keys().map(|key| (key.to_string(), file.to_owned())));
        merge::recurse(&mut self.values, options, false);
        Ok(included)
    }

    fn include(&mut self, from: &Path, patterns: Vec<String>, depth: usize) -> Result<(), Error> {
        for pattern in patterns {
            if depth > MAX_INCLUDE_DEPTH {
                let problem = format!("includes go deeper than {MAX_INCLUDE_DEPTH}; is it a loop?");
                return Err(Error::File { file: from.to_owned(), problem });
            }
            for file in expand(&from.with_file_name(pattern))? {
                let included = self.merge_file(&file)?;
                self.include(&file, included, depth + 1)?;
            }
        }
        Ok(())
    }

    /// The option through `convert`, or `None` if it is absent or left empty.
    pub fn with<T, E: Display>(
        &mut self,
        key: &str,
        convert: impl FnOnce(&Value) -> Result<T, E>,
    ) -> Result<Option<T>, Error> {
        self.asked_for.insert(key.to_owned());
        let value = self.values.get(key).filter(|value| !value.is_null());
        value.map(convert).transpose().map_err(|problem| self.error(key, problem))
    }

    pub fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        self.with(key, |value| from_value(value.clone()))
    }

    pub fn or<T: DeserializeOwned>(&mut self, key: &str, default: T) -> Result<T, Error> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    /// A scalar of any kind, read as text: `id: 42` is an id.
    pub fn parsed<T: std::str::FromStr<Err: Display>>(
        &mut self,
        key: &str,
    ) -> Result<Option<T>, Error> {
        self.with(key, |value| match value {
            Value::List(_) | Value::Map(_) => {
                Err(format!("expected one value, found {}", value.kind()))
            }
            scalar => scalar.to_string().parse().map_err(|error: T::Err| error.to_string()),
        })
    }

    pub fn list(&mut self, key: &str) -> Result<Vec<String>, Error> {
        Ok(self.with(key, texts)?.unwrap_or_default())
    }

    pub fn port(&mut self, key: &str) -> Result<Option<u16>, Error> {
        self.with(key, |value| {
            let port = value.to_string().parse().ok().filter(|port| *port != 0);
            port.ok_or_else(|| format!("expected a port from 1 to 65535, found {}", value.repr()))
        })
    }

    pub fn seconds(&mut self, key: &str) -> Result<Option<Duration>, Error> {
        self.with(key, |value| match value.to_string().parse() {
            Ok(seconds @ 0.0..MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
            _ => Err(format!("expected a number of seconds, found {}", value.repr())),
        })
    }

    /// Quoted or not.
    pub fn number<T: std::str::FromStr>(&mut self, key: &str, default: T) -> Result<T, Error> {
        let read = |value: &Value| {
            let number = value.to_string().parse();
            number.map_err(|_| format!("expected a whole number in range, found {}", value.repr()))
        };
        Ok(self.with(key, read)?.unwrap_or(default))
    }

    pub fn megabytes(&mut self, key: &str, default: u32) -> Result<u64, Error> {
        Ok(u64::from(self.number(key, default)?) << 20)
    }

    /// For options that are read elsewhere, or that ask for what Brine does anyway.
    pub fn allow(&mut self, keys: &[&str]) {
        self.asked_for.extend(keys.iter().map(|key| (*key).to_owned()));
    }

    pub fn error(&self, key: &str, problem: impl Display) -> Error {
        Error::Option {
            file: self.files.get(key).unwrap_or(&self.main_file).clone(),
            key: key.to_owned(),
            problem: problem.to_string(),
        }
    }

    /// The options that nothing has asked for.
    pub fn unknown(&self) -> Vec<Error> {
        let keys = self.files.keys().filter(|key| !self.asked_for.contains(*key));
        let keys = keys.filter(|key| !key.contains('.') && !RETURNERS.contains(&key.as_str()));
        let remark = |key: &String| {
            if LACKING.split(' ').any(|lacking| lacking == key) {
                return self.error(key, "Brine does not have this part of Salt");
            }
            let known = self.asked_for.iter().map(String::as_str);
            let hint =
                brine_value::nearest(key, known).map(|near| format!(" (did you mean {near}?)"));
            self.error(key, format!("Brine does not know this option{}", hint.unwrap_or_default()))
        };
        keys.map(remark).collect()
    }

    /// The files that state some option.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        self.files.values().cloned().collect()
    }

    /// Whether it was there.
    pub fn remove(&mut self, key: &str) -> bool {
        self.files.shift_remove(key);
        self.values.shift_remove(key).is_some()
    }

    pub fn values(&self) -> &Map {
        &self.values
    }
}

/// A list, or one text with commas.
pub(crate) fn texts(value: &Value) -> Result<Vec<String>, String> {
    let texts: Option<Vec<_>> = match value {
        Value::List(items) => items.iter().map(Value::as_str).collect(),
        other => other.as_str().map(|text| text.split(',').map(str::trim).collect()),
    };
    let texts = texts.ok_or_else(|| format!("expected a list of text, found {}", value.repr()))?;
    Ok(texts.into_iter().filter(|text| !text.is_empty()).map(str::to_owned).collect())
}

/// The files that match a glob in the last step of `pattern`, sorted, hidden ones left out.
fn expand(pattern: &Path) -> Result<Vec<PathBuf>, Error> {
    let (Some(folder), Some(wanted)) = (pattern.parent(), pattern.file_name()) else {
        return Ok(Vec::new());
    };
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => {
            return Err(Error::File { file: folder.to_owned(), problem: error.to_string() });
        }
    };
    let is_wanted =
        |name: &str| !name.starts_with('.') && glob::matches(&wanted.to_string_lossy(), name);
    let entries = entries.flatten().filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    Ok(files)
}

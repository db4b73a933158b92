//! The file server. What a minion may not have is missing; a fault of the master's is an error,
//! since a state that took it for an empty folder might clean that up.

use std::collections::HashSet;

use anyhow::Result;
use brine_master::ClassicMinion;
use brine_protocol::link::CHUNK_BYTES;
use brine_roots::{FileError, FileInfo, Listing, Roots};
use brine_value::{Map, Value, map};
use serde::Deserialize;

use crate::msgpack::Text;

const REGULAR_FILE: u32 = 0o100_000;

#[derive(Deserialize)]
pub struct Query {
    saltenv: Option<Text>,
    #[serde(default)]
    path: String,
    #[serde(default)]
    prefix: String,
    #[serde(default)]
    loc: u64,
}

/// It blocks on the disk.
type Handler = fn(&Roots, &Query) -> Result<Value>;

pub fn handler(command: &str) -> Option<Handler> {
    Some(match command {
        "_file_list" => |roots, query| Ok(query.list(roots)?.files.into()),
        "_dir_list" => |roots, query| Ok(query.list(roots)?.dirs.into()),
        "_file_list_emptydirs" => |roots, query| Ok(empty_folders(&query.list(roots)?)),
        "_file_hash" => |roots, query| Ok(hash(query.describe(roots)?)),
        "_file_hash_and_stat" => |roots, query| {
            let file = query.describe(roots)?;
            Ok(vec![hash(file), file.map(stat).into()].into())
        },
        "_file_find" => find,
        "_serve_file" => chunk,
        _ => return None,
    })
}

/// What shapes state trees: the master's options over Salt's defaults.
pub fn tree_options(minion: &ClassicMinion) -> Map {
    let no_folders = |name: String| (name.into(), Value::List(Vec::new()));
    let mut options = map! {
        "file_roots" => minion.files().environments().into_iter().map(no_folders).collect::<Map>(),
        "renderer" => "jinja|yaml",
        "state_top" => "top.sls",
    };
    if let Value::Map(mut stated) = minion.file_settings() {
        stated.shift_remove("environments");
        options.extend(stated.into_iter().filter(|(_, value)| !value.is_null()));
    }
    options
}

fn find(roots: &Roots, query: &Query) -> Result<Value> {
    let found = match query.describe(roots)? {
        Some(file) => map! { "path" => query.path(), "rel" => query.path(), "stat" => stat(file) },
        None => map! { "path" => "", "rel" => "" },
    };
    Ok(found.into())
}

fn chunk(roots: &Roots, query: &Query) -> Result<Value> {
    let read = roots.read_at(query.environment(), query.path(), query.loc, CHUNK_BYTES);
    let chunk = match unless_missing(read.map(Some))? {
        Some(data) => map! { "data" => Value::Bytes(data), "dest" => query.path() },
        None => map! { "data" => "", "dest" => "" },
    };
    Ok(chunk.into())
}

fn hash(file: Option<FileInfo>) -> Value {
    file.map_or("".into(), |file| {
        map! { "hsum" => hex::encode(file.sha256), "hash_type" => "sha256" }.into()
    })
}

/// As Python's `os.stat`, with only the mode and the size filled in.
fn stat(file: FileInfo) -> Value {
    vec![u64::from(REGULAR_FILE | file.mode), 0, 0, 1, 0, 0, file.size, 0, 0, 0].into()
}

fn empty_folders(Listing { files, dirs }: &Listing) -> Value {
    let parents: HashSet<_> =
        files.iter().chain(dirs).filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
    dirs.iter().filter(|folder| !parents.contains(folder.as_str())).collect()
}

fn unless_missing<T: Default>(result: Result<T, FileError>) -> Result<T, FileError> {
    use FileError::{BadPath, LeavesRoots, NotFound, UnknownEnvironment};
    match result {
        Err(BadPath(_) | LeavesRoots(_) | NotFound(_) | UnknownEnvironment(_)) => Ok(T::default()),
        other => other,
    }
}

impl Query {
    fn environment(&self) -> &str {
        self.saltenv.as_ref().map_or("base", |name| &name.0)
    }

    /// Salt puts a bar before a path whose `?` is part of its name.
    fn path(&self) -> &str {
        self.path.strip_prefix('|').unwrap_or(&self.path)
    }

    fn list(&self, roots: &Roots) -> Result<Listing, FileError> {
        unless_missing(roots.list(self.environment(), self.prefix.trim_matches('/')))
    }

    fn describe(&self, roots: &Roots) -> Result<Option<FileInfo>, FileError> {
        unless_missing(roots.describe(self.environment(), self.path()))
    }
}

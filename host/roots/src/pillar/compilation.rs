//! What one minion's compilation knows, and how much it has used.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use brine_render::limits::{MAX_DATA_DEPTH, MAX_TEXT_BYTES};
use brine_render::{Context, Document, Error, render_data};
use brine_target::Candidate;
use brine_value::{Map, Value, merge};

use super::machine::Machine;
use super::{PillarError, PillarSettings};
use crate::{FileError, Roots};

const MAX_TIME: Duration = Duration::from_secs(60);
const MAX_RENDERED_FILES: usize = 10_000;
/// The memory that all merged data takes up, counted again at each include that it passes through.
const MAX_MERGED_BYTES: usize = 256 << 20;

pub(super) struct Compilation<'a> {
    pub settings: &'a PillarSettings,
    pub deadline: Instant,
    id: &'a str,
    reported_grains: &'a Value,
    /// Grains and options, copied only once there is something to render.
    facts: OnceCell<[Value; 2]>,
    /// Pillar cannot see itself, in templates or in targets.
    no_pillar: Value,
    rendered_files: Cell<usize>,
    merged_bytes: Cell<usize>,
}

/// A file of the pillar roots.
pub(super) struct Source {
    pub path: String,
    text: String,
}

impl<'a> Compilation<'a> {
    pub fn new(settings: &'a PillarSettings, id: &'a str, reported_grains: &'a Value) -> Self {
        Self {
            settings,
            deadline: Instant::now() + MAX_TIME,
            id,
            reported_grains,
            facts: OnceCell::new(),
            no_pillar: Map::new().into(),
            rendered_files: Cell::new(0),
            merged_bytes: Cell::new(0),
        }
    }

    /// Whatever a minion claims, its `id` is the one that it has proved.
    fn facts(&self) -> &[Value; 2] {
        self.facts.get_or_init(|| {
            [self.reported_grains, &self.settings.opts].map(|facts| {
                let mut facts = facts.as_map().cloned().unwrap_or_default();
                facts.insert("id".into(), self.id.into());
                facts.into()
            })
        })
    }

    pub fn candidate(&self) -> Candidate<'_> {
        Candidate { id: self.id, grains: Some(&self.facts()[0]), pillar: Some(&self.no_pillar) }
    }

    /// The first of `paths` that exists.
    pub fn find(&self, env: &str, paths: &[String]) -> Result<Option<Source>, PillarError> {
        for path in paths {
            if let Some(text) = read_text(&self.settings.roots, env, path)? {
                return Ok(Some(Source { path: path.clone(), text }));
            }
        }
        Ok(None)
    }

    pub fn render(
        &self,
        env: &str,
        source: &Source,
        variables: Map,
    ) -> Result<Document, PillarError> {
        let fail = |message: String| in_env(env)(Error::new(&source.path, 1, message));
        if self.rendered_files.replace(self.rendered_files.get() + 1) == MAX_RENDERED_FILES {
            return Err(fail(format!("this pillar takes more than {MAX_RENDERED_FILES} files")));
        }
        check_time(self.deadline).map_err(fail)?;
        let [grains, opts] = self.facts();
        let context = Context { grains, pillar: &self.no_pillar, opts, variables };
        let mut machine = Machine { settings: self.settings, env, deadline: self.deadline };
        render_data(&source.path, &source.text, &context, &mut machine).map_err(in_env(env))
    }

    pub fn merge(&self, lower: &mut Map, upper: Map) -> Result<(), String> {
        self.weigh_entries(&upper, 1)?;
        merge::merge(lower, upper, self.settings.merge_strategy, self.settings.merge_lists);
        Ok(())
    }

    fn weigh_entries(&self, map: &Map, depth: usize) -> Result<(), String> {
        map.iter()
            .flat_map(|(key, value)| [key, value])
            .try_for_each(|part| self.weigh(part, depth))
    }

    fn weigh(&self, value: &Value, depth: usize) -> Result<(), String> {
        if depth > MAX_DATA_DEPTH {
            return Err(format!("this pillar nests more than {MAX_DATA_DEPTH} deep"));
        }
        let content = match value {
            Value::Str(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(items) => {
                items.iter().try_for_each(|item| self.weigh(item, depth + 1)).map(|()| 0)?
            }
            Value::Map(map) => self.weigh_entries(map, depth + 1).map(|()| 0)?,
            _ => 0,
        };
        self.merged_bytes.set(self.merged_bytes.get() + size_of::<Value>() + content);
        if self.merged_bytes.get() > MAX_MERGED_BYTES {
            return Err(format!(
                "this pillar merges more than {} MiB of data",
                MAX_MERGED_BYTES >> 20
            ));
        }
        Ok(())
    }
}

pub(super) fn check_time(deadline: Instant) -> Result<(), String> {
    if Instant::now() > deadline {
        return Err(format!("this pillar takes more than {} seconds", MAX_TIME.as_secs()));
    }
    Ok(())
}

pub(super) fn in_env(env: &str) -> impl Fn(Error) -> PillarError {
    move |error| PillarError::File { env: env.to_owned(), error }
}

pub(super) fn read_text(
    roots: &Roots,
    env: &str,
    path: &str,
) -> Result<Option<String>, PillarError> {
    let bytes = match roots.read_at(env, path, 0, MAX_TEXT_BYTES + 1) {
        Err(FileError::NotFound(_)) => return Ok(None),
        other => other?,
    };
    let fail = |line, message| in_env(env)(Error::new(path, line, message));
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(fail(1, format!("the file is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let text = brine_yaml::decode(&bytes).map_err(|error| fail(error.line, error.message))?;
    Ok(Some(text.into_owned()))
}

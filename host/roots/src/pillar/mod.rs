//! Compiles one minion's pillar: top files, then SLS files, then `ext_pillar`.

mod compilation;
mod external;
mod gpg;
mod machine;
mod process;
mod sls;
#[cfg(test)]
mod tests;
mod top;

use std::path::PathBuf;

use brine_target::Nodegroups;
use brine_value::{Map, Value};

pub use external::{ExtPillar, ExtPillarError};

use crate::{FileError, MergeStrategy, Roots};
use compilation::Compilation;

const BASE: &str = "base";

#[derive(Debug)]
pub struct PillarSource {
    settings: PillarSettings,
}

#[derive(Debug)]
pub struct PillarSettings {
    pub roots: Roots,
    pub nodegroups: Nodegroups,
    pub ext_pillar: Vec<ExtPillar>,
    pub merge_strategy: MergeStrategy,
    pub merge_lists: bool,
    pub gpg_keydir: PathBuf,
    /// What templates see as `opts` and through `config.get`.
    pub opts: Value,
}

/// Safe to log: it names files, variables and targets, and holds no pillar value.
#[derive(Debug, thiserror::Error)]
pub enum PillarError {
    #[error("pillar {env}: {error}")]
    File { env: String, error: brine_render::Error },
    #[error("pillar: {0}")]
    Roots(FileError),
    /// A command line may hold a token, so an entry is named by its place in the list, from 1.
    #[error("ext_pillar entry {number} ({kind}): {cause}")]
    External { number: usize, kind: &'static str, cause: String },
}

impl From<FileError> for PillarError {
    fn from(cause: FileError) -> Self {
        Self::Roots(cause)
    }
}

impl PillarSource {
    pub fn new(settings: PillarSettings) -> Self {
        Self { settings }
    }

    /// The whole pillar of the minion `id`, or the first error. Never a part of it.
    ///
    /// Without `pillarenv`, all environments are merged.
    pub fn compile(
        &self,
        id: &str,
        grains: &Value,
        pillarenv: Option<&str>,
    ) -> Result<Value, PillarError> {
        let settings = &self.settings;
        let compilation = Compilation::new(settings, id, grains);
        let pillarenv = pillarenv.filter(|env| !env.is_empty());
        let mut pillar = Map::new();
        for selection in top::select(&compilation, &self.environments(pillarenv)?, pillarenv)? {
            sls::merge_selection(&compilation, &selection, &mut pillar)?;
        }
        for (index, source) in settings.ext_pillar.iter().enumerate() {
            let data = source
                .run(id, compilation.deadline)
                .and_then(|data| compilation.merge(&mut pillar, data));
            data.map_err(|cause| PillarError::External {
                number: index + 1,
                kind: source.kind(),
                cause,
            })?;
        }
        Ok(pillar.into())
    }

    /// The environments whose top files count, `base` first.
    fn environments(&self, pillarenv: Option<&str>) -> Result<Vec<String>, FileError> {
        let roots = &self.settings.roots;
        match pillarenv {
            Some(env) if roots.has_environment(env) => Ok(vec![env.to_owned()]),
            Some(env) => Err(FileError::UnknownEnvironment(env.to_owned())),
            None => {
                let mut names =
                    Vec::from_iter(roots.has_environment(BASE).then(|| BASE.to_owned()));
                if self.settings.merge_strategy != MergeStrategy::OneEnvironment {
                    names.extend(roots.environments().into_iter().filter(|name| name != BASE));
                }
                Ok(names)
            }
        }
    }
}

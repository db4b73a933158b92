//! From nothing to a signed component. Only `sign --bundled` needs a master.

use std::env::current_dir;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use brine_author::{BuildOptions, Kind, Language, Project};
use brine_model::private;
use brine_output::Outputter;
use brine_protocol::operator::ChangeCatalog;
use brine_registry::catalog::Change;
use brine_registry::{Catalog, SigningKey};
use clap::Subcommand;

use super::artifact::{Artifact, is_built};
use super::{Context, report};
use crate::options::ArgumentOptions;
use crate::terminal::{OutputOptions, say};
use crate::{bundled, call};

#[derive(Subcommand)]
pub enum Verb {
    /// Start a project in a new folder
    #[command(after_help = "Example: brine module new backup --lang python")]
    New {
        /// The module's name, and the folder's
        name: String,
        /// execution, driver or returner
        #[arg(long, default_value = "execution")]
        kind: Kind,
        /// rust or python
        #[arg(long, default_value = "rust")]
        lang: Language,
    },
    /// Build the project into NAME.wasm
    #[command(after_help = "Example: brine module build")]
    Build {
        /// The project's folder [default: the one that you are in]
        dir: Option<PathBuf>,
        /// Build Rust for wasm32-wasip2, where std::fs and the like work
        #[arg(long)]
        wasi: bool,
    },
    /// Call one of the module's functions here, in the real sandbox; builds first if need be
    #[command(after_help = "Example: brine module run hello Brine")]
    Run {
        /// function, or module.function
        function: String,
        /// Its arguments: values, and name=value
        #[arg(allow_negative_numbers = true)]
        arguments: Vec<String>,
        /// A built module [default: the project that you are in]
        #[arg(short, long)]
        file: Option<PathBuf>,
        #[command(flatten)]
        parsing: ArgumentOptions,
        #[command(flatten)]
        output: OutputOptions,
    },
    /// Show a built module's functions, requests and signatures
    #[command(after_help = "Example: brine module inspect backup.wasm")]
    Inspect {
        /// [default: the project that you are in]
        file: Option<PathBuf>,
    },
    /// Make a publisher's key: FILE, which stays secret, and FILE.pub
    #[command(after_help = "Example: brine module keygen publisher.key")]
    Keygen {
        /// Where to put the secret key
        file: PathBuf,
    },
    /// Sign a built module, into NAME.wasm.sig
    #[command(after_help = "Example: brine module sign --key publisher.key")]
    Sign {
        /// [default: the project that you are in]
        file: Option<PathBuf>,
        /// The publisher's secret key
        #[arg(short, long, env = "BRINE_PUBLISHER_KEY", value_name = "FILE")]
        key: PathBuf,
        /// Sign the modules inside this program instead, and give the master those signatures
        #[arg(long, conflicts_with = "file")]
        bundled: bool,
    },
}

impl Verb {
    pub(super) fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::New { name, kind, lang } => {
                brine_author::new(&name, kind, lang, &current_dir()?)?;
                let next = if kind == Kind::Execution { "run hello" } else { "build" };
                say(format_args!("Created {name}/. Next: cd {name} && brine module {next}"));
            }
            Self::Build { dir, wasi } => {
                let project = Project::find(&current_dir()?.join(dir.unwrap_or_default()))?;
                let artifact = Artifact::read(&project.build(&BuildOptions { wasi })?)?;
                say(format_args!("Built {} into {}.wasm", artifact.label(), project.name()));
            }
            Self::Run { function, arguments, file, parsing, output } => {
                let config = context.config.minion(context.invocation)?;
                let printer = output.printer(&config.common, Outputter::Nested)?;
                let component = built(file.as_deref())?.component;
                let function = if function.contains('.') {
                    function
                } else {
                    format!("{}.{function}", component.manifest().name)
                };
                let outcome =
                    call::locally(config, Some(component), parsing.call(&function, &arguments))?;
                return call::report(&outcome, &printer);
            }
            Self::Inspect { file } => inspect(&Artifact::find(file.as_deref())?)?,
            Self::Keygen { file } => {
                let key = SigningKey::generate()?;
                private::create(&file, key.to_secret_text().as_bytes())?;
                std::fs::write(file.with_added_extension("pub"), format!("{}\n", key.public()))?;
                say(key.public());
            }
            Self::Sign { key, bundled: true, .. } => {
                crate::block_on(endorse_bundled(&read_key(&key)?, context))?
            }
            Self::Sign { file, key, .. } => {
                sign(Artifact::find(file.as_deref())?, &read_key(&key)?)?
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn built(file: Option<&Path>) -> Result<Artifact> {
    if file.is_none() {
        let project = Project::find(&current_dir()?)?;
        if !is_built(&project) {
            project.build(&BuildOptions::default())?;
        }
    }
    Artifact::find(file)
}

fn inspect(artifact: &Artifact) -> Result<()> {
    let Artifact { component, signatures, .. } = artifact;
    component.validate()?;
    say(format_args!(
        "{} ({}, {} KB)",
        artifact.label(),
        component.digest(),
        component.bytes().len() >> 10
    ));
    for signature in signatures {
        let stale = if signature.is_valid_for(component.digest()) {
            ""
        } else {
            " (for other content: sign again)"
        };
        say(format_args!("Signed by {}{stale}", signature.key));
    }
    // Calls are judged against the modules that every fleet has.
    let key = SigningKey::generate()?;
    report::requests(
        component.manifest(),
        None,
        &Catalog::of_bundled(&bundled::components()?, &key),
    );
    report::functions(component.manifest());
    Ok(())
}

fn read_key(path: &Path) -> Result<SigningKey> {
    let read = || anyhow::Ok(brine_yaml::decode(&std::fs::read(path)?)?.parse()?);
    read().with_context(|| path.display().to_string())
}

fn sign(mut artifact: Artifact, key: &SigningKey) -> Result<()> {
    let digest = artifact.component.digest();
    artifact.signatures.retain(|signature| signature.is_valid_for(digest));
    if artifact.signatures.iter().all(|signature| signature.key != key.public()) {
        artifact.signatures.push(key.sign(digest));
    }
    artifact.save_signatures()?;
    say(format_args!("Signed {} with {}", artifact.label(), key.public()));
    Ok(())
}

/// Signs the bytes in this program, and not whatever a master says that it bundles.
async fn endorse_bundled(key: &SigningKey, context: &Context<'_>) -> Result<()> {
    let signatures = bundled::components()?
        .iter()
        .map(|component| (component.digest(), key.sign(component.digest())))
        .collect();
    let endorsed =
        context.master().await?.one(ChangeCatalog { change: Change::Endorse(signatures) }).await;
    endorsed.map(say).context("the master took no signature; is it this same build of Brine?")
}

//! `brine module`: an author's commands, and an operator's.

mod artifact;
mod author;
mod change;
mod push;
mod report;
mod sync;

use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;
use brine_manifest::{InvalidName, ModuleName, Version};
use clap::{Parser, Subcommand};

use crate::client::Client;
use crate::invocation::Invocation;
use crate::options::ConfigOptions;

/// Write, push and roll out modules
#[derive(Parser)]
#[command(after_help = "Example: brine module new greeter && cd greeter && brine module run hello")]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    config: ConfigOptions,
}

#[derive(Subcommand)]
enum Verb {
    #[command(flatten)]
    Author(author::Verb),
    Push(push::Push),
    Pull(push::Pull),
    Sync(sync::Sync),
    #[command(flatten)]
    Report(report::Verb),
    #[command(flatten)]
    Change(change::Verb),
}

/// What every verb may need.
struct Context<'a> {
    invocation: &'a Invocation,
    config: ConfigOptions,
}

/// `NAME` or `NAME@VERSION`.
#[derive(Clone)]
struct Named {
    name: ModuleName,
    version: Option<Version>,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { verb, config } = invocation.parse();
    let context = Context { invocation, config };
    match verb {
        Verb::Author(verb) => return verb.run(&context),
        Verb::Push(push) => crate::block_on(push.run(&context)),
        Verb::Pull(pull) => crate::block_on(pull.run(&context)),
        Verb::Sync(sync) => crate::block_on(sync.run(&context)),
        Verb::Report(verb) => crate::block_on(verb.run(&context)),
        Verb::Change(verb) => crate::block_on(verb.run(&context)),
    }
    .map(|()| ExitCode::SUCCESS)
}

impl Context<'_> {
    async fn master(&self) -> Result<Client> {
        Client::connect(&self.config.master(self.invocation)?.operator_socket()).await
    }
}

impl FromStr for Named {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let (name, version) = text.split_once('@').unzip();
        Ok(Self {
            name: name.unwrap_or(text).parse()?,
            version: version.map(str::parse).transpose()?,
        })
    }
}

//! `brine key`: Salt's `salt-key`. It works whether or not the master is running.

mod import;
mod keys;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use brine_config::MasterConfig;
use brine_model::MinionId;
use brine_output::Outputter;
use brine_protocol::MinionKey;
use brine_protocol::operator::KeyState::{Accepted, Denied, Rejected, Unaccepted};
use brine_protocol::operator::{Key, KeyAction, KeyState};
use brine_value::{Map, Value, glob, map};
use brine_wire::Identity;
use clap::{Parser, Subcommand};

use crate::invocation::Invocation;
use crate::options::ConfigOptions;
use crate::terminal::{OutputOptions, Printer, confirm, say};
use import::import;
use keys::Keys;

/// Each state's name in Salt's data, and the start of its words after `-l`.
const STATES: [(KeyState, &str, &[&str]); 4] = [
    (Accepted, "minions", &["acc"]),
    (Unaccepted, "minions_pre", &["pre", "un"]),
    (Rejected, "minions_rejected", &["rej"]),
    (Denied, "minions_denied", &["den"]),
];

/// Accept, reject and delete minions' keys. IDS is a glob, or several with commas between
#[derive(Parser)]
#[command(after_help = "Example: brine key -a 'web*'")]
#[command(mut_arg("log_level", |level| level.short(None)))]
pub struct Arguments {
    /// List accepted, unaccepted, rejected, denied, classic or all keys
    #[arg(short, long, value_name = "STATE", group = "action")]
    list: Option<String>,
    /// List all keys (the default)
    #[arg(short = 'L', long, group = "action")]
    list_all: bool,
    /// Accept unaccepted keys
    #[arg(short, long, value_name = "IDS", group = "action")]
    accept: Option<String>,
    /// Accept all unaccepted keys
    #[arg(short = 'A', long, group = "action")]
    accept_all: bool,
    /// Reject unaccepted keys
    #[arg(short, long, value_name = "IDS", group = "action")]
    reject: Option<String>,
    /// Reject all unaccepted keys
    #[arg(short = 'R', long, group = "action")]
    reject_all: bool,
    /// Delete keys, which ends their sessions
    #[arg(short, long, value_name = "IDS", group = "action")]
    delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long, group = "action")]
    delete_all: bool,
    /// Print fingerprints
    #[arg(short, long, value_name = "IDS", group = "action")]
    finger: Option<String>,
    /// Print all fingerprints, the master's too
    #[arg(short = 'F', long, group = "action")]
    finger_all: bool,
    /// Print public keys
    #[arg(short, long, value_name = "IDS", group = "action")]
    print: Option<String>,
    /// Print all public keys
    #[arg(short = 'P', long, group = "action")]
    print_all: bool,
    /// Make a key for a minion to come: ID.key and ID.key.pub
    #[arg(long, value_name = "ID", group = "action")]
    gen_keys: Option<MinionId>,
    /// Where to put those two files
    #[arg(long, value_name = "DIR", default_value = ".")]
    gen_keys_dir: PathBuf,
    /// When accepting, also rejected keys
    #[arg(long)]
    include_rejected: bool,
    /// When rejecting, also accepted keys
    #[arg(long)]
    include_accepted: bool,
    /// Both of those
    #[arg(long)]
    include_all: bool,
    /// Also denied keys; accepting one replaces the id's own
    #[arg(long)]
    include_denied: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Print nothing but questions
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Take over a Salt master's own key and its minions' keys, while this master is stopped
    #[command(after_help = "Example: brine key import /etc/salt/pki/master")]
    Import {
        /// Salt's `pki_dir`, which is left as it is
        #[arg(value_name = "DIR")]
        pki: PathBuf,
    },
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let arguments: Arguments = invocation.parse();
    if let Some(id) = &arguments.gen_keys {
        let path = arguments.gen_keys_dir.join(format!("{id}.key"));
        Identity::generate().save(&path)?;
        say(format_args!("{}\n{}", path.display(), Identity::public_path(&path).display()));
        return Ok(ExitCode::SUCCESS);
    }
    let config = arguments.config.master(invocation)?;
    if let Some(Command::Import { pki }) = &arguments.command {
        return crate::block_on(import(pki, &config));
    }
    let printer = arguments.output.printer(&config.common, Outputter::Key)?;
    // Scripts read the ids from `salt-key`'s lines, and from the other formats.
    let marks_classic = printer.outputter == Outputter::Key && !invocation.has_salts_name();
    crate::block_on(arguments.run(&config, &printer, marks_classic))?;
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    async fn run(
        &self,
        config: &MasterConfig,
        printer: &Printer,
        marks_classic: bool,
    ) -> Result<()> {
        let mut keys = Keys::open(config).await?.list().await?;
        let chosen = |ids: &Option<String>, all: bool| ids.clone().or(all.then(|| "*".to_owned()));
        for (action, ids) in [
            (KeyAction::Accept, chosen(&self.accept, self.accept_all)),
            (KeyAction::Reject, chosen(&self.reject, self.reject_all)),
            (KeyAction::Delete, chosen(&self.delete, self.delete_all)),
        ] {
            if let Some(ids) = ids {
                keys.retain(|key| is_named(key, &ids) && self.applies(action, key.state));
                return self.change(action, &ids, keys, config, printer).await;
            }
        }
        let fingers = chosen(&self.finger, self.finger_all);
        let Some(ids) = fingers.clone().or(chosen(&self.print, self.print_all)) else {
            return printer.print(&self.listing(keys, marks_classic)?.into(), false);
        };
        let spell = |key: &MinionKey| {
            if fingers.is_some() { key.fingerprint().to_string() } else { key.to_string() }
        };
        let mut shown = Map::new();
        if self.finger_all || glob::matches(&ids, "master.pub") && ids.starts_with("master") {
            let own = Identity::load_or_create(&config.key_file())?.public();
            let mut local = map! { "master.pub" => spell(&MinionKey::Native(own)) };
            if let Some(key) = brine_classic::master_key(config)? {
                local.extend(map! { "classic.pub" => spell(&MinionKey::Classic(key)) });
            }
            shown.extend(map! { "local" => local });
        }
        keys.retain(|key| is_named(key, &ids));
        shown.extend(by_state(&keys, |keys| {
            keys.iter()
                .map(|key| (key.id.as_str().into(), spell(&key.key).into()))
                .collect::<Map>()
                .into()
        }));
        printer.print(&shown.into(), false)
    }

    fn applies(&self, action: KeyAction, state: KeyState) -> bool {
        match (action, state) {
            (KeyAction::Delete, _) | (_, Unaccepted) => true,
            (_, Denied) => self.include_denied,
            (KeyAction::Accept, Rejected) => self.include_rejected || self.include_all,
            (KeyAction::Reject, Accepted) => self.include_accepted || self.include_all,
            _ => false,
        }
    }

    fn listing(&self, mut keys: Vec<Key>, marks_classic: bool) -> Result<Map> {
        let mut wanted = self.list.as_deref().unwrap_or("all");
        if wanted == "classic" {
            keys.retain(|key| key.key.is_classic());
            wanted = "all";
        }
        let label = |key: &Key| match marks_classic && key.key.is_classic() {
            true => format!("{} (classic)", key.id),
            false => key.id.to_string(),
        };
        let states = STATES.iter().filter(|(.., words)| {
            wanted == "all" || words.iter().any(|word| wanted.starts_with(word))
        });
        let ids =
            |state| keys.iter().filter(|key| key.state == state).map(label).collect::<Value>();
        let listing: Map = states.map(|(state, name, _)| ((*name).into(), ids(*state))).collect();
        anyhow::ensure!(
            !listing.is_empty(),
            "{wanted:?} is none of accepted, unaccepted, rejected, denied, classic, all"
        );
        Ok(listing)
    }

    async fn change(
        &self,
        action: KeyAction,
        ids: &str,
        keys: Vec<Key>,
        config: &MasterConfig,
        printer: &Printer,
    ) -> Result<()> {
        let remark = |line: String| {
            if !self.quiet {
                printer.remark(line)
            }
        };
        if keys.is_empty() {
            remark(format!("The key glob '{ids}' does not match any unaccepted keys."));
            return Ok(());
        }
        let done = match action {
            KeyAction::Accept => "accepted",
            KeyAction::Reject => "rejected",
            KeyAction::Delete => "deleted",
        };
        if !(self.quiet && self.yes) {
            printer.remark(format_args!("The following keys are going to be {done}:"));
            printer.print(
                &by_state(&keys, |keys| keys.iter().map(|key| key.id.as_str()).collect()).into(),
                false,
            )?;
        }
        if !self.yes && !confirm(action != KeyAction::Delete)? {
            return Ok(());
        }
        // Opened again, since a master may have started while the question stood.
        let changed = Keys::open(config).await?.change(action, keys.clone()).await?;
        changed.iter().for_each(|key| remark(format!("Key for minion {} {done}.", key.id)));
        anyhow::ensure!(
            changed.len() == keys.len(),
            "some keys changed meanwhile, and were left alone"
        );
        Ok(())
    }
}

fn is_named(key: &Key, ids: &str) -> bool {
    ids.split(',').any(|pattern| glob::matches(pattern, key.id.as_str()))
}

/// The states that have keys, each with what `describe` makes of them.
fn by_state(keys: &[Key], describe: impl Fn(&[&Key]) -> Value) -> Map {
    let group = |(state, name, _): &(KeyState, &str, _)| {
        let keys: Vec<_> = keys.iter().filter(|key| key.state == *state).collect();
        (!keys.is_empty()).then(|| ((*name).into(), describe(&keys)))
    };
    STATES.iter().filter_map(group).collect()
}

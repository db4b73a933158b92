//! `brine demo`: a real master, three real minions and a proxy in a scratch folder, and a tour of them.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use crate::daemon::stop_signal;
use crate::invocation::Invocation;
use crate::terminal::say;

/// Each minion's id and role.
const MINIONS: [(&str, &str); 3] = [("web1", "web"), ("web2", "web"), ("db1", "db")];

/// Dummy devices that the proxy serves. `spine1` is in pillar too, and has no process.
const DEVICES: [&str; 2] = ["leaf1", "leaf2"];

/// Each pillar file's name and text.
const PILLAR: [(&str, &str); 3] = [
    ("top", "base:\n  'web* or db*': [site]\n  'leaf* or spine*': [device]\n"),
    ("site", "port: {{ 5432 if grains.role == 'db' else 8080 }}\n"),
    ("device", "proxy: {proxytype: dummy}\n"),
];

/// What to say, the command, and its exit status.
const TOUR: &[(&str, &str, i32)] = &[
    (
        "Three minions and a proxy's two devices wait for their keys to be accepted.",
        "brine key -L",
        0,
    ),
    ("", "brine key -A -y", 0),
    (
        "A minion starts with no modules: it fetches, verifies and compiles each from the master.",
        "brine '*' test.ping",
        0,
    ),
    ("", "brine 'web*' cmd.run 'uname -s'", 0),
    (
        "Targets, pillar and outputters are Salt's.",
        "brine -C 'G@role:db or web1' pillar.get port --static --out=json",
        0,
    ),
    (
        "A module says what it needs, and the operator sees that before the fleet does.",
        "brine module push greeter.wasm --yes",
        0,
    ),
    ("", "brine web1 greeter.hello Brine", 0),
    (
        "It can do only what it is granted. On db1, it now may read nothing.",
        "brine module grant greeter --none read --target db1",
        0,
    ),
    ("", "brine -L web1,db1 greeter.kernel --static", 1),
    (
        "A switch runs no agent: a driver speaks for it. These are dummies, in one proxy process.",
        "brine leaf1 net.load_config text='ntp server 192.0.2.7' test=True",
        0,
    ),
    (
        "sproxy reaches a device that only pillar knows, with no daemon and no key.",
        "brine sproxy spine1 net.cli 'show version'",
        0,
    ),
    ("The master keeps a record.", "brine run audit.list count=4", 0),
];

/// Start a master, three minions and a few dummy devices on this machine, tour them, and clean up
#[derive(Parser)]
#[command(after_help = "Example: brine demo --shell")]
pub struct Arguments {
    /// After the tour, stay in a shell with the fleet up
    #[arg(long)]
    shell: bool,
}

struct Fleet {
    root: PathBuf,
    daemons: Vec<Child>,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { shell } = invocation.parse();
    let scratch = tempfile::Builder::new().prefix("brine-demo-").tempdir()?;
    let mut fleet = Fleet { root: scratch.path().to_owned(), daemons: Vec::new() };
    crate::block_on(async {
        let (stop, mut hangup) = (stop_signal()?, signal(SignalKind::hangup())?);
        let shown = tokio::select! {
            shown = fleet.show(shell) => shown,
            () = stop => Err(anyhow::anyhow!("interrupted")),
            _ = hangup.recv() => Err(anyhow::anyhow!("the terminal went away")),
        };
        for daemon in &mut fleet.daemons {
            daemon.kill().await?;
        }
        shown
    })?;
    say("\nThe fleet is stopped, and its folder removed.");
    Ok(ExitCode::SUCCESS)
}

impl Fleet {
    async fn show(&mut self, shell: bool) -> Result<()> {
        self.start().await?;
        for (remark, line, expected) in TOUR {
            if !remark.is_empty() {
                say(format_args!("\n# {remark}"));
            }
            say(format_args!("$ {line}"));
            let words = shlex::split(line).unwrap_or_default();
            let status =
                self.command("brine").args(&words[1..]).stdin(Stdio::null()).status().await?;
            ensure!(status.code() == Some(*expected), "`{line}` ended with {status}");
        }
        if shell {
            say(
                "\n# Your turn: brine, salt, salt-key and the rest talk to this fleet. `exit` stops it.",
            );
            self.command(std::env::var("SHELL").as_deref().unwrap_or("/bin/sh")).status().await?;
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<()> {
        let free = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
        let (publish_port, ret_port) = (free[0].local_addr()?.port(), free[1].local_addr()?.port());
        drop(free);
        self.write("greeter.wasm", brine_bundled::EXAMPLE)?;
        for (name, text) in PILLAR {
            self.write(&format!("master/srv/pillar/{name}.sls"), text)?;
        }
        fs::create_dir(self.root.join("bin"))?;
        std::os::unix::fs::symlink(std::env::current_exe()?, self.root.join("bin/brine"))?;
        self.command("brine").args(["links", "bin"]).output().await?;

        // On one machine, every role need not compile everything for itself.
        let cache = format!("compiled_cache_dir: {}\n", quoted(&self.root.join("compiled")));
        let ports = format!("publish_port: {publish_port}\nret_port: {ret_port}\n");
        self.daemon("master", "master", format!("interface: 127.0.0.1\n{ports}{cache}"))?;
        let shared = format!("master: 127.0.0.1:{ret_port}\nmodule_prefetch: False\n{cache}");
        let devices = DEVICES.join(", ");
        self.daemon("proxy", "proxy", format!("{shared}proxy: {{ids: [{devices}]}}\n"))?;
        for (id, role) in MINIONS {
            self.daemon("minion", id, format!("{shared}id: {id}\ngrains: {{role: {role}}}\n"))?;
        }
        say(format_args!(
            "Started a master on ports {publish_port} and {ret_port}, and its minions, in {}",
            self.root.display()
        ));
        for _ in 0..300 {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let waiting =
                self.command("brine").args(["key", "-l", "unaccepted"]).output().await?.stdout;
            let mut ids = MINIONS.iter().map(|(id, _)| id).chain(&DEVICES);
            if ids.all(|id| String::from_utf8_lossy(&waiting).contains(id)) {
                return Ok(());
            }
        }
        bail!(
            "the minions did not reach the master, which said:\n{}",
            fs::read_to_string(self.root.join("master/log"))?
        )
    }

    fn daemon(&mut self, role: &str, folder: &str, config: String) -> Result<()> {
        let own = self.root.join(folder);
        self.write(&format!("{folder}/{role}"), format!("root_dir: {}\n{config}", quoted(&own)))?;
        let mut command = self.command("brine");
        // In a group of its own, so that Ctrl-C in the shell does not reach it.
        command
            .arg(role)
            .arg("-c")
            .arg(&own)
            .process_group(0)
            .stdin(Stdio::null())
            .stderr(File::create(own.join("log"))?);
        self.daemons.push(command.spawn().with_context(|| format!("cannot start the {role}"))?);
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut path = self.root.join("bin:").into_os_string();
        path.push(std::env::var_os("PATH").unwrap_or_default());
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env("PATH", path)
            .env("SALT_CONFIG_DIR", self.root.join("master"))
            .kill_on_drop(true);
        command
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.root.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(fs::write(path, content)?)
    }
}

/// JSON's strings are YAML's too.
fn quoted(path: &Path) -> serde_json::Value {
    path.to_string_lossy().into()
}

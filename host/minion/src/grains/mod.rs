//! Core grains, under Salt's names. They come from the kernel and from files: nothing here asks
//! the network or starts a program.

mod hardware;
mod network;
mod os;
mod store;

use std::path::Path;

use brine_registry::Digest;
use brine_value::{Map, Value, map};
use nix::unistd::{Group, User, getegid, geteuid};

pub use network::fqdn;
pub use store::{Change, Grains};

fn of_machine() -> Map {
    let parts = [release(), process(), os::grains(), hardware::grains(), network::grains()];
    parts.into_iter().flatten().collect()
}

/// Nothing here describes the machine that serves the device. A driver's grains outrank these.
fn of_any_device() -> Map {
    let mut grains = release();
    grains.extend(map! { "kernel" => "proxy", "os" => "proxy", "os_family" => "proxy" });
    grains
}

fn release() -> Map {
    map! {
        "brineversion" => brine_protocol::RELEASE,
        // The Salt and the Python whose behaviour Brine follows, since formulas branch on these.
        "saltversion" => crate::SALT_VERSION,
        "saltversioninfo" => vec![3008, 4],
        "pythonversion" => vec![Value::from(3), 11.into(), 0.into(), "final".into(), 0.into()],
    }
}

/// Salt's number for an id, which database formulas give to replicas.
fn server_id(id: &str) -> u32 {
    let Digest([.., a, b, c, d]) = Digest::of(id.as_bytes());
    u32::from_be_bytes([a & 0x7f, b, c, d])
}

fn process() -> Map {
    let (uid, gid) = (geteuid(), getegid());
    let variable = |name, default: &str| std::env::var(name).unwrap_or(default.to_owned());
    map! {
        "pid" => std::process::id(),
        "uid" => uid.as_raw(),
        "gid" => gid.as_raw(),
        "username" => User::from_uid(uid).ok().flatten().map(|user| user.name),
        "groupname" => Group::from_gid(gid).ok().flatten().map(|group| group.name),
        "shell" => variable("SHELL", "/bin/sh"),
        "path" => variable("PATH", ""),
    }
}

/// Empty if the file cannot be read: a grain that is not known is left out or blank.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).trim().to_owned()
}

/// The value of the first line that reads `name`, `separator`, value.
fn field<'a>(text: &'a str, name: &str, separator: char) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(separator));
    fields.find(|(found, _)| found.trim() == name).map(|(_, value)| value.trim())
}

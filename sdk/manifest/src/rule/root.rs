//! Which rules amount to root. This is a warning for operators, never a boundary.

use std::path::Path;

use super::run::Pattern;
use super::{Access, Capability, Rule, Service};

/// Whoever writes here decides what root runs.
const SYSTEM_FOLDERS: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/proc",
    "/root",
    "/run/systemd",
    "/sbin",
    "/sys",
    "/usr",
    "/var/cache/brine",
    "/var/lib/brine",
    "/var/lib/dpkg",
    "/var/spool/cron",
];

const CREDENTIALS: &[&str] = &["/etc/brine", "/etc/salt", "/etc/shadow", "/etc/ssh", "/root"];

/// Programs that run others, or change any file, given free arguments.
const POWERFUL_PROGRAMS: &[&str] = &[
    "apk",
    "apt",
    "apt-get",
    "awk",
    "bash",
    "busybox",
    "chmod",
    "chown",
    "chpasswd",
    "chroot",
    "cp",
    "crontab",
    "curl",
    "dash",
    "dd",
    "dnf",
    "docker",
    "dpkg",
    "env",
    "find",
    "git",
    "gpasswd",
    "groupmod",
    "install",
    "ksh",
    "ln",
    "make",
    "mount",
    "mv",
    "node",
    "nsenter",
    "passwd",
    "perl",
    "pip",
    "python",
    "rpm",
    "rsync",
    "ruby",
    "sed",
    "sh",
    "ssh",
    "su",
    "sudo",
    "systemctl",
    "systemd-run",
    "tar",
    "tee",
    "unzip",
    "useradd",
    "usermod",
    "wget",
    "xargs",
    "yum",
    "zsh",
    "zypper",
];

impl Rule {
    /// Whether a module could take over the machine with this rule alone.
    ///
    /// What a `call:` rule amounts to depends on the callee, which only the registry knows.
    pub fn amounts_to_root(&self) -> bool {
        let path = Path::new(&self.pattern);
        let overlaps = |other: &&str| path.starts_with(other) || Path::new(other).starts_with(path);
        match self.capability {
            Capability::Read => CREDENTIALS.iter().any(overlaps),
            Capability::Write => SYSTEM_FOLDERS.iter().any(overlaps),
            Capability::Run => Pattern::parse(&self.pattern).is_ok_and(|rule| runs_anything(&rule)),
            // A scheduled job may be any function.
            Capability::Minion => self.covers(Access::Minion(Service::Schedule)),
            _ => false,
        }
    }
}

fn runs_anything(rule: &Pattern) -> bool {
    let is_open = |word: &String| word.contains(['*', '?', '[', '<']);
    let name = rule.program.rsplit('/').next().unwrap_or_default();
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let steers_loader = |(name, _): &(String, String)| name.starts_with("LD_") || name == "PATH";
    // With no argument at all, a shell or an interpreter reads its program from stdin.
    let has_free_input =
        rule.takes_more || rule.arguments.is_empty() || rule.arguments.iter().any(is_open);
    is_open(&rule.program)
        || rule.variables.iter().any(steers_loader)
        || (POWERFUL_PROGRAMS.contains(&unversioned) && has_free_input)
}

//! A user's password and its aging. A password or a hash goes to a tool on stdin only.

use brine_accounts::{Tool, checked_name, fits_a_field};
use brine_sdk::process::{self, Command};
use brine_sdk::{Context, Map, Result, ensure};

pub const REDACTED: &str = "XXX-REDACTED-XXX";

/// The fields after the hash: the state's argument, Salt's key for it, and the option of `chage`.
const AGING: [[&str; 3]; 6] = [
    ["date", "lstchg", "lastday"],
    ["mindays", "min", "mindays"],
    ["maxdays", "max", "maxdays"],
    ["warndays", "warn", "warndays"],
    ["inactdays", "inact", "inactive"],
    ["expire", "expire", "expiredate"],
];

/// What a state asks for.
pub struct Wanted<'a> {
    pub password: Option<&'a str>,
    /// Whether `password` is plain text, and not a hash.
    pub is_plain: bool,
    /// Whether a password that the user has set is replaced.
    pub is_enforced: bool,
    pub is_empty: bool,
    pub is_locked: Option<bool>,
    /// In the order of the file.
    pub aging: [Option<i64>; 6],
}

/// What differs from that.
#[derive(Default)]
pub struct Changes {
    hash: Option<String>,
    aging: Vec<([&'static str; 3], i64)>,
}

impl Wanted<'_> {
    /// Reads nothing, which takes root, unless something is wanted.
    pub fn changes(&self, user: &str) -> Result<Changes> {
        let wants_hash = self.password.is_some() || self.is_empty || self.is_locked.is_some();
        if !wants_hash && self.aging.iter().all(Option::is_none) {
            return Ok(Changes::default());
        }
        let output = process::run("getent", ["shadow", checked_name(user)?])?.check();
        let output = output.with_context(|| format!("{user} has no entry in /etc/shadow"))?;
        let entry = output.stdout_text();
        let mut fields = entry.trim_end().split(':').skip(1);
        let old = fields.next().unwrap_or_default();
        let hash = Some(self.hash(old)?).filter(|hash| hash != old);
        let aging =
            AGING.into_iter().zip(self.aging).zip(fields).filter_map(|((names, wanted), old)| {
                wanted.filter(|days| *days != old.parse().unwrap_or(-1)).map(|days| (names, days))
            });
        Ok(Changes { hash, aging: aging.collect() })
    }

    fn hash(&self, old: &str) -> Result<String> {
        let unlocked = old.trim_start_matches('!');
        let has_password = !matches!(unlocked, "" | "*");
        let hash = match self.password {
            _ if self.is_empty => String::new(),
            Some(_) if has_password && !self.is_enforced => old.to_owned(),
            Some(password) if self.is_plain => crypt(password, unlocked)?,
            Some(hash) => hash.to_owned(),
            None => old.to_owned(),
        };
        ensure!(fits_a_field(&hash), "the password's hash has a colon or a control character");
        Ok(match (self.is_locked, hash.trim_start_matches('!')) {
            (Some(true), _) if !hash.starts_with('!') => format!("!{hash}"),
            // Unlocking no password would let anyone in.
            (Some(false), unlocked) if !unlocked.is_empty() => unlocked.to_owned(),
            _ => hash,
        })
    }
}

impl Changes {
    /// By the state's arguments, or else by Salt's keys.
    pub fn describe(&self, by_argument: bool) -> Map {
        let aging = self.aging.iter().map(|([argument, key, _], days)| {
            (if by_argument { *argument } else { *key }.into(), (*days).into())
        });
        self.hash.iter().map(|_| ("passwd".into(), REDACTED.into())).chain(aging).collect()
    }

    pub fn apply_to(&self, user: &str) -> Result<()> {
        if let Some(hash) = &self.hash {
            let chpasswd = Command::new("chpasswd").arg("--encrypted");
            chpasswd.stdin(format!("{}:{hash}\n", checked_name(user)?)).run()?.check()?;
        }
        if self.aging.is_empty() {
            return Ok(());
        }
        let option =
            |chage: Tool, ([.., name], days): &([&str; 3], i64)| chage.option(name, Some(days));
        self.aging.iter().try_fold(Tool::new("chage", None)?, option)?.apply_to(user)
    }
}

/// SHA-512, with the salt of `old` if that is of this kind, so that the same password is no change.
fn crypt(password: &str, old: &str) -> Result<String> {
    ensure!(!password.contains('\n'), "a password has one line");
    let salt = old.strip_prefix("$6$").and_then(|rest| rest.rsplit_once('$')).map(|(salt, _)| salt);
    let openssl = Command::new("openssl").args(["passwd", "-6", "-stdin"]);
    let openssl = openssl.args(salt.into_iter().flat_map(|salt| ["-salt", salt]));
    let output = openssl.stdin(format!("{password}\n")).run().and_then(|output| output.check());
    Ok(output.context("hash_password needs openssl")?.stdout_text().trim().to_owned())
}

//! Salt's options that Brine lacks and must not ignore.

use brine_value::Value;
use nix::unistd::{User, geteuid};

use crate::Error;
use crate::settings::Settings;

const RESTRICTS: &str = "ignoring it would allow more than you meant to";
const CHANGES_DATA: &str = "ignoring it would change the pillar or files that minions get";
const CHANGES_LINK: &str = "minions reach their masters over ZeroMQ";

/// Each option, why it matters, and the values that ask for what Brine does anyway.
const OPTIONS: &[(&str, &str, &[&str])] = &[
    ("autoreject_file", RESTRICTS, &[]),
    ("client_acl_blacklist", RESTRICTS, &[]),
    ("cmd_blacklist_glob", RESTRICTS, &[]),
    ("cmd_whitelist_glob", RESTRICTS, &[]),
    ("disable_modules", RESTRICTS, &[]),
    ("file_ignore_glob", RESTRICTS, &[]),
    ("file_ignore_regex", RESTRICTS, &[]),
    ("fileserver_ignoresymlinks", RESTRICTS, &[]),
    ("max_minions", RESTRICTS, &[]),
    ("minion_blackout", RESTRICTS, &[]),
    ("publisher_acl_blacklist", RESTRICTS, &[]),
    ("ssl", RESTRICTS, &[]),
    ("sudo_acl", RESTRICTS, &[]),
    ("sudo_user", RESTRICTS, &[]),
    ("verify_master_pubkey_sign", RESTRICTS, &[]),
    ("whitelist_modules", RESTRICTS, &[]),
    ("decrypt_pillar", CHANGES_DATA, &[]),
    ("env_order", CHANGES_DATA, &[]),
    ("ext_pillar_first", CHANGES_DATA, &[]),
    ("fileserver_backend", CHANGES_DATA, &["roots", "['roots']"]),
    ("gitfs_remotes", CHANGES_DATA, &[]),
    ("hgfs_remotes", CHANGES_DATA, &[]),
    ("jinja_env", CHANGES_DATA, &[]),
    ("jinja_lstrip_blocks", CHANGES_DATA, &[]),
    ("jinja_sls_env", CHANGES_DATA, &[]),
    ("jinja_trim_blocks", CHANGES_DATA, &[]),
    ("master_tops", CHANGES_DATA, &[]),
    ("pillar_includes_override_sls", CHANGES_DATA, &[]),
    ("pillar_opts", CHANGES_DATA, &[]),
    ("pillarenv_from_saltenv", CHANGES_DATA, &[]),
    ("renderer", CHANGES_DATA, &["jinja|yaml", "jinja | yaml", "yaml_jinja"]),
    ("svnfs_remotes", CHANGES_DATA, &[]),
    ("transport", CHANGES_LINK, &["zeromq"]),
];

/// These restrict by being false.
const ALWAYS_ON: &[&str] = &["fileserver_followsymlinks", "job_cache"];

/// The first such option that is in use.
pub(crate) fn find(settings: &mut Settings) -> Option<Error> {
    let mut check = |(key, why, harmless): &(&str, &str, &[&str])| {
        let vet =
            |value: &Value| match value.is_truthy() && !harmless.contains(&&*value.to_string()) {
                true => Err(format!("Brine does not support this, and {why}")),
                false => Ok(()),
            };
        settings.with(key, vet).err()
    };
    let switched_off = |value: &Value| match value.is_truthy() {
        true => Ok(()),
        false => Err(format!("Brine cannot switch this off, and {RESTRICTS}")),
    };
    (OPTIONS.iter().find_map(&mut check))
        .or_else(|| ALWAYS_ON.iter().find_map(|key| settings.with(key, switched_off).err()))
        .or_else(|| settings.with("user", is_this_user).err())
}

fn is_this_user(name: &Value) -> Result<(), String> {
    match User::from_name(&name.to_string()) {
        Ok(Some(user)) if user.uid == geteuid() => Ok(()),
        _ => Err(format!("Brine does not change users; start it as {name}")),
    }
}

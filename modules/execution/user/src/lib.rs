//! The `user` module.

mod changes;
mod query;
mod shadow;
mod states;
mod update;

/// User accounts. With `root`, a function works on the system installed in that folder.
#[brine_sdk::module(requests = [
    "call:file.directory_exists",
    "call:file.mkdir",
    "run:cat /*etc/group",
    "run:cat /*etc/passwd",
    "run:chage ...",
    "run:chpasswd --encrypted",
    "run:getent group",
    "run:getent group <name>",
    "run:getent passwd",
    "run:getent passwd <name>",
    "run:getent shadow <name>",
    "run:id -gn <name>",
    "run:id -Gnz <name>",
    "run:openssl passwd ...",
    "run:useradd ...",
    "run:userdel ...",
    "run:usermod ...",
])]
mod user {
    pub use crate::changes::{
        add, chfullname, chgid, chgroups, chhome, chhomephone, chother, chroomnumber, chshell,
        chuid, chworkphone, delete, rename,
    };
    pub use crate::query::{getent, info, list_groups, list_users, primary_group};
    pub use crate::states::{absent, present};
}

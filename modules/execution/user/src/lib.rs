//! The `user` module.

mod accounts;
mod changes;
mod tool;

/// User accounts. With `root`, a function works on the system installed in that folder.
#[brine_sdk::module(requests = [
    "run:cat /*etc/group",
    "run:cat /*etc/passwd",
    "run:getent group",
    "run:getent passwd",
    "run:getent passwd <name>",
    "run:id -gn <name>",
    "run:id -Gnz <name>",
    "run:useradd ...",
    "run:userdel ...",
    "run:usermod ...",
])]
mod user {
    pub use crate::accounts::{getent, info, list_groups, list_users, primary_group};
    pub use crate::changes::{
        add, chfullname, chgid, chgroups, chhome, chhomephone, chother, chroomnumber, chshell,
        chuid, chworkphone, delete, rename,
    };
}

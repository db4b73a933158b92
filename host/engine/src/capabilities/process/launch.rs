//! What a program starts with: its file, its user, its folder and its environment.

use std::env;
use std::ffi::CString;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Once;

use nix::libc;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Gid, Uid, User, getegid, geteuid};

use crate::bindings::brine::process::process::Command;
use crate::capabilities::{Result, accounts};
use crate::{ErrorKind, HostError};

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The ids that a child takes on.
struct Identity {
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
}

pub fn prepare(command: &Command) -> Result<tokio::process::Command> {
    let user = match &command.user {
        Some(name) => Some(accounts::user(name)?),
        // A container may run under an id that has no account.
        None => User::from_uid(geteuid()).ok().flatten(),
    };
    let directory = working_directory(command, user.as_ref())?;
    let program = find(&command.program, directory, command.inherit_environment);
    let missing = || format!("{}: no such program", command.program);
    let program = program.ok_or_else(|| HostError::new(ErrorKind::NotFound, missing()))?;

    let mut launch = tokio::process::Command::new(program);
    launch
        .arg0(&command.program)
        .args(&command.arguments)
        .current_dir(directory)
        .process_group(0)
        .stdin(match command.stdin.is_empty() {
            true => Stdio::null(),
            false => Stdio::piped(),
        });
    set_environment(&mut launch, command, user.as_ref())?;
    let identity = identity(command, user.as_ref())?;
    // Any hook turns the quick `posix_spawn` into a `fork`.
    if identity.is_some() || command.umask.is_some() {
        before_exec(&mut launch, identity, command.umask);
    }
    keep_inherited_descriptors_from_children();
    Ok(launch)
}

/// The module's own `PATH` plays no part: it would let the module choose what a rule's name means.
pub fn find(program: &str, directory: &Path, use_host_path: bool) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        let metadata = path.metadata();
        metadata.is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.contains('/') {
        return Some(directory.join(program)).filter(is_program);
    }
    let host_path = env::var_os("PATH").filter(|_| use_host_path);
    let folders = (host_path.iter().flat_map(env::split_paths))
        .chain(env::split_paths(SYSTEM_PATH))
        .filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program)).find(is_program)
}

fn working_directory<'a>(command: &'a Command, user: Option<&'a User>) -> Result<&'a Path> {
    let Some(directory) = &command.directory else {
        let home = user.map(|user| user.dir.as_path());
        let usable = |home: &&Path| home.is_absolute() && home.join(".").is_dir();
        return Ok(home.filter(usable).unwrap_or(Path::new("/")));
    };
    match Path::new(directory) {
        path if path.is_absolute() && path.is_dir() => Ok(path),
        _ => Err(HostError::invalid(format_args!(
            "the working directory {directory:?} is not the absolute path of a folder"
        ))),
    }
}

fn set_environment(
    launch: &mut tokio::process::Command,
    command: &Command,
    user: Option<&User>,
) -> Result<()> {
    if command.inherit_environment {
        brine_model::service::withhold_variables(launch.as_std_mut());
    } else {
        launch.env_clear();
        launch.envs([("PATH", SYSTEM_PATH), ("LC_ALL", "C"), ("HOME", "/")]);
    }
    if let Some(user) = user.filter(|_| !command.inherit_environment || command.user.is_some()) {
        launch.env("HOME", &user.dir);
        launch.envs([("USER", &user.name), ("LOGNAME", &user.name)]);
    }
    for (name, value) in &command.environment {
        if name.is_empty() || name.contains('=') {
            let problem = "a variable's name cannot be empty or contain =";
            return Err(HostError::invalid(problem));
        }
        launch.env(name, value);
    }
    Ok(())
}

/// `None` if the child stays who the host is.
fn identity(command: &Command, user: Option<&User>) -> Result<Option<Identity>> {
    let other_user = user.filter(|user| user.uid != geteuid());
    let group = command.group.as_deref().map(accounts::gid).transpose()?;
    if other_user.is_none() && group.is_none_or(|gid| gid == getegid()) {
        return Ok(None);
    }
    if !geteuid().is_root() {
        let problem = "only a minion that runs as root can switch to another user or group";
        return Err(HostError::new(ErrorKind::Other, problem));
    }
    let groups = match other_user {
        Some(user) => CString::new(user.name.as_str())
            .map_err(io::Error::from)
            .and_then(|name| Ok(unistd::getgrouplist(&name, user.gid)?)),
        None => unistd::getgroups().map_err(io::Error::from),
    };
    Ok(Some(Identity {
        uid: other_user.map_or(geteuid(), |user| user.uid),
        gid: group.or(other_user.map(|user| user.gid)).unwrap_or(getegid()),
        groups: groups.map_err(|error| HostError::io("cannot list the user's groups", error))?,
    }))
}

#[allow(unsafe_code)]
fn before_exec(launch: &mut tokio::process::Command, ids: Option<Identity>, mask: Option<u32>) {
    let switch = move || {
        if let Some(mask) = mask {
            umask(Mode::from_bits_truncate(mask));
        }
        if let Some(ids) = &ids {
            unistd::setgroups(&ids.groups)?;
            unistd::setgid(ids.gid)?;
            unistd::setuid(ids.uid)?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec, `switch` only makes system calls; it neither allocates nor
    // locks. The standard library cannot set a umask or supplementary groups.
    unsafe { launch.pre_exec(switch) };
}

/// What the host opens is closed on exec, but not what it was started with. Needs Linux 5.11.
#[allow(unsafe_code)]
fn keep_inherited_descriptors_from_children() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: with this flag the call closes nothing, and it touches no memory.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    });
}

//! Files, in the kit's tree.

use std::io::{BufRead, BufReader, Write};

use crate::files::{self, Attributes, FileKind};
use crate::host::CHUNK_BYTES;
use crate::testing::Host;
use crate::{ErrorKind, Result};

#[crate::module(requests = ["read:/etc", "write:/srv"])]
mod keeper {
    pub fn nothing() {}
}

fn host() -> Host {
    Host::new(&keeper::MODULE).directory("/srv")
}

fn kind<T: std::fmt::Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

#[test]
fn rules_apply_to_where_a_path_leads() {
    let host = host()
        .file("/etc/motd", "hello")
        .file("/root/key", "secret")
        .symlink("../etc/motd", "/srv/inside")
        .symlink("/root", "/srv/outside")
        .symlink("loop", "/srv/loop");
    assert_eq!(files::read_to_string("/srv/inside").unwrap(), "hello");
    assert_eq!(files::read_link("/srv/outside").unwrap(), "/root");
    assert_eq!(kind(files::read("/srv/outside/key")), ErrorKind::Denied);
    assert_eq!(kind(files::exists("/etc/../root")), ErrorKind::Denied);
    assert_eq!(kind(files::write("/srv/inside", "")), ErrorKind::Denied);
    let missing = ["read:/root/key", "read:/root", "write:/etc/motd"];
    assert_eq!(host.refusals(), missing);
    assert_eq!(kind(files::read("/srv/loop")), ErrorKind::Other);
    assert_eq!(kind(files::read("etc/motd")), ErrorKind::Invalid);
    assert_eq!(files::exists("/etc/none"), Ok(false));
}

#[test]
fn a_replacement_counts_once_it_is_committed() -> Result<()> {
    let host = host();
    files::write_with("/srv/a", "old\n", &Attributes::with_mode(0o600))?;
    files::hard_link("/srv/a", "/srv/b")?;
    let mut writer = files::replace("/srv/a", &Attributes::default())?;
    writeln!(writer, "new")?;
    assert_eq!(host.content("/srv/a").unwrap(), "old\n");
    writer.commit()?;
    writeln!(files::append("/srv/a")?, "more")?;
    let lines = BufReader::new(files::open("/srv/a")?).lines();
    assert_eq!(lines.collect::<Result<Vec<_>, _>>()?, ["new", "more"]);
    assert_eq!(files::metadata("/srv/a")?.mode, 0o600);
    assert_eq!(host.content("/srv/b").unwrap(), "old\n");
    Ok(())
}

#[test]
fn content_of_several_chunks_arrives_whole() -> Result<()> {
    let _host = host();
    let content: Vec<_> = (0..=250).cycle().take(2 * CHUNK_BYTES + 1).collect();
    files::write("/srv/big", &content)?;
    let mut copy = files::replace("/srv/copy", &Attributes::default())?;
    copy.write_all(&files::read("/srv/big")?)?;
    copy.commit()?;
    assert!(files::read("/srv/copy")? == content);
    assert_eq!(kind(files::read_to_string("/srv/big")), ErrorKind::Invalid);
    Ok(())
}

#[test]
fn directories_are_made_moved_and_removed() -> Result<()> {
    let host = host().file("/srv/file", "");
    let plain = Attributes::default();
    assert_eq!(kind(files::write("/srv/a/b/c", "")), ErrorKind::NotFound);
    files::create_dir_all("/srv/a/b/", &plain)?;
    files::create_dir_all("/srv/a/b", &plain)?;
    let onto_file = files::create_dir_all("/srv/file", &plain);
    assert_eq!(kind(onto_file), ErrorKind::AlreadyExists);
    files::write("/srv/a/b/c", "deep")?;
    files::rename("/srv/a", "/srv/z")?;
    assert_eq!(host.content("/srv/z/b/c").unwrap(), "deep");
    let entries = files::list("/srv")?;
    let entries: Vec<_> = entries.iter().map(|e| (&*e.name, e.kind)).collect();
    assert_eq!(entries, [("file", FileKind::File), ("z", FileKind::Directory)]);
    assert_eq!(kind(files::remove("/srv/z")), ErrorKind::Other);
    files::remove_all("/srv/z")?;
    assert_eq!(host.content("/srv/z/b/c"), None);
    Ok(())
}

#[test]
fn a_new_name_takes_a_rule_for_its_folder() {
    let host = host().granted(&["write:/srv/a"]);
    assert_eq!(kind(files::symlink("/etc", "/srv/a")), ErrorKind::Denied);
    assert_eq!(host.refusals(), ["write:/srv"]);
}

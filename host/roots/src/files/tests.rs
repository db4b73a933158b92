//! Serving real folders.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use nix::sys::stat::Mode;
use tempfile::TempDir;

use super::*;

/// The roots `missing`, `first` and `second`, beside the folder `outside`.
fn tree() -> (TempDir, Roots) {
    let scratch = TempDir::new().unwrap();
    let at = |path: &str| scratch.path().join(path);
    for path in [
        "first/both",
        "first/dir/ż",
        "second/both",
        "second/dir/b",
        "second/dirt",
        "outside/secret",
    ] {
        fs::create_dir_all(at(path).parent().unwrap()).unwrap();
        fs::write(at(path), path).unwrap();
    }
    for (link, target) in [
        ("relative", "dir/ż".into()),
        ("absolute", at("first/both")),
        ("across", "../second/dir".into()),
        ("dir/loop", "..".into()),
        ("itself", "itself".into()),
        ("dangling", at("first/nothing")),
        ("out", at("outside")),
        ("out-file", "../outside/secret".into()),
    ] {
        symlink::<PathBuf, _>(target, at("first").join(link)).unwrap();
    }
    nix::unistd::mkfifo(&at("first/pipe"), Mode::S_IRWXU).unwrap();
    let base = ("base".into(), vec![at("missing"), at("first"), at("second")]);
    let roots = Roots::new([base, ("__env__".into(), vec![at("first/__env__")])].into());
    (scratch, roots)
}

fn text(roots: &Roots, env: &str, path: &str) -> String {
    String::from_utf8(roots.read_at(env, path, 0, 100).unwrap()).unwrap()
}

#[test]
fn serves_from_the_first_root_and_through_links_that_stay_inside() {
    let (_scratch, roots) = tree();
    for (path, content) in [
        ("both", "first/both"),
        ("./dir//b", "second/dir/b"),
        ("relative", "first/dir/ż"),
        ("absolute", "first/both"),
        ("across/b", "second/dir/b"),
        ("dir/loop/both", "first/both"),
    ] {
        assert_eq!(text(&roots, "base", path), content);
    }
    for path in [
        "",
        "nothing",
        "dir",
        "both/x",
        "pipe",
        "itself",
        "dangling",
        "across/nothing",
        &"n".repeat(5000),
    ] {
        assert_eq!(roots.describe("base", path).unwrap(), None, "{path}");
    }
}

#[test]
fn refuses_paths_that_leave() {
    let (_scratch, roots) = tree();
    for path in ["../outside/secret", "dir/../both", "/both", "a\0"] {
        assert!(matches!(roots.describe("base", path), Err(FileError::BadPath(_))), "{path}");
    }
    for path in ["out/secret", "out/nothing", "out-file"] {
        assert!(
            matches!(roots.read_at("base", path, 0, 1), Err(FileError::LeavesRoots(_))),
            "{path}"
        );
    }
}

#[test]
fn fills_in_only_a_plain_environment_name() {
    let (_scratch, roots) = tree();
    assert_eq!(roots.environments(), ["base"]);
    assert_eq!(text(&roots, "dir", "ż"), "first/dir/ż");
    for env in ["..", "../outside", "dir/loop", ""] {
        assert!(matches!(roots.list(env, ""), Err(FileError::UnknownEnvironment(_))), "{env}");
    }
}

#[test]
fn lists_what_it_serves() {
    let (_scratch, roots) = tree();
    let all = roots.list("base", "").unwrap();
    assert_eq!(all.files, ["absolute", "across/b", "both", "dir/b", "dir/ż", "dirt", "relative"]);
    assert_eq!(all.dirs, ["across", "dir"]);
    assert_eq!(roots.list("base", "dir").unwrap().files, ["dir/b", "dir/ż", "dirt"]);
    assert_eq!(roots.list("base", "dir/").unwrap().files, ["dir/b", "dir/ż"]);
    assert_eq!(roots.list("base", "../").unwrap(), Listing::default());
}

#[test]
fn refuses_to_list_a_tree_that_is_too_deep() {
    let (scratch, roots) = tree();
    fs::create_dir_all(scratch.path().join("second").join("d/".repeat(listing::MAX_DEPTH + 1)))
        .unwrap();
    assert!(matches!(roots.list("base", ""), Err(FileError::TooDeep(_))));
}

#[test]
fn refuses_to_list_what_links_multiply() {
    let (scratch, roots) = tree();
    let folder = scratch.path().join("second");
    for number in 0..710 {
        fs::write(folder.join(format!("dir/{number}")), "").unwrap();
        symlink("dir", folder.join(number.to_string())).unwrap();
    }
    let refusal = roots.list("base", "").unwrap_err().to_string();
    assert_eq!(refusal, "the roots have more than 500000 entries to list");
}

#[test]
fn describes_a_file_as_it_is_now() {
    let (scratch, roots) = tree();
    let path = scratch.path().join("first/both");
    fs::write(&path, "xyz").unwrap();
    roots.describe("base", "both").unwrap();
    fs::write(&path, "abc").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();
    let info = roots.describe("base", "both").unwrap().unwrap();
    assert_eq!((info.size, info.mode), (3, 0o750));
    assert_eq!(
        hex::encode(info.sha256),
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
}

#[test]
fn reads_a_range() {
    let (_scratch, roots) = tree();
    let read = |offset, len| roots.read_at("base", "both", offset, len);
    assert_eq!(read(2, 3).unwrap(), b"rst");
    assert_eq!(read(8, 9).unwrap(), b"th");
    assert_eq!(read(u64::MAX, 9).unwrap(), b"");
    assert!(matches!(read(0, (32 << 20) + 1), Err(FileError::ReadTooLarge)));
}

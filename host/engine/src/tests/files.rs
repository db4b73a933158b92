//! Files: every operation, and every way out of a grant.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use brine_registry::Digest;
use brine_value::{Map, Value, map};
use rustix::fs::{CWD, RenameFlags, XattrFlags, getxattr, renameat_with, setxattr};

use super::harness::Probe;

const NOBODY: u32 = 65534;

fn with_files(rules: &[&str]) -> Probe {
    let probe = Probe::granted(rules);
    probe.put("@/in/file", "inside");
    probe.put("@/out/secret", "outside");
    probe
}

fn at(path: &str) -> Map {
    map! { "path" => path }
}

fn text_at(path: &str) -> Map {
    map! { "path" => path, "text" => "new" }
}

fn from_to(from: &str, path: &str) -> Map {
    map! { "from" => from, "path" => path }
}

fn mode(probe: &Probe, path: &str) -> u32 {
    probe.path(path).metadata().unwrap().mode() & 0o7777
}

#[tokio::test]
async fn each_way_of_reading_needs_a_rule() {
    let probe = with_files(&["write:@/in"]);
    probe.link("@/out/link", "secret");
    let (file, rule) = ("@/out/secret", "read:@/out/secret");
    assert_eq!(probe.needs(rule, "read", at(file)).await, "outside".into());
    let digest = Value::Bytes(Digest::of(b"outside").0.into());
    assert_eq!(probe.needs(rule, "sha256", at(file)).await, digest);
    let stat = probe.needs(rule, "stat", at(file)).await;
    assert_eq!(stat.get("kind"), Some(&"FileKind::File".into()));
    assert!(probe.needs(rule, "block_size", at(file)).await.as_i64() > Some(0));
    let names = probe.needs("read:@/out", "list", at("@/out")).await;
    assert_eq!(names, vec!["link", "secret"].into());
    let target = probe.needs("read:@/out/link", "read_link", at("@/out/link")).await;
    assert_eq!(target, "secret".into());
}

#[tokio::test]
async fn each_way_of_writing_needs_more_than_a_rule_to_read() {
    let probe = with_files(&["read:/"]);
    let (file, rule) = ("@/in/file", "write:@/in/file");
    probe.needs(rule, "write", text_at(file)).await;
    probe.needs(rule, "append", text_at(file)).await;
    assert_eq!(probe.text_of(file), "newnew");
    probe.needs(rule, "chmod", at(file)).await;
    probe.needs(rule, "touch", at(file)).await;
    let expected = map! { "kind" => "FileKind::File", "mode" => 0o600, "modified" => 1000.5 };
    assert_eq!(probe.value("stat", at(file)).await, expected.into());
    probe.needs("write:@/in/new", "mkdir", at("@/in/new")).await;
    assert_eq!(mode(&probe, "@/in/new"), 0o770);
    probe.needs("write:@/in", "symlink", from_to("file", "@/in/link")).await;
    assert_eq!(probe.text_of("@/in/link"), "newnew");
    probe.needs("write:@/in", "remove", at("@/in")).await;
    assert!(!probe.path("@/in").exists());
}

#[tokio::test]
async fn dots_and_similar_names_do_not_leave_a_grant() {
    let probe = with_files(&["read:@/in"]);
    probe.put("@/inner", "outside");
    assert_eq!(probe.value("read", at("@/in/..//in/./file")).await, "inside".into());
    probe.needs("read:@/out/secret", "read", at("@/in/../out/secret")).await;
    probe.needs("read:@/inner", "read", at("@/inner")).await;
    for path in ["in/file", "", "@/in/file\0"] {
        assert!(probe.error("read", at(path)).await.contains("is no absolute path"));
    }
}

#[tokio::test]
async fn links_work_inside_a_grant_and_do_not_lead_out() {
    let probe = with_files(&["write:@/in"]);
    probe.link("@/in/relative", "file");
    probe.link("@/in/absolute", "@/in/file");
    probe.link("@/in/escape", "../out/secret");
    probe.link("@/in/folder", "@/out");
    probe.link("@/in/dangling", "@/out/new");
    probe.link("@/in/loop", "loop");
    for link in ["@/in/relative", "@/in/absolute"] {
        assert_eq!(probe.value("read", at(link)).await, "inside".into());
    }
    for link in ["@/in/escape", "@/in/folder/secret", "@/in/folder/../out/secret"] {
        assert_eq!(probe.needs("read:@/out/secret", "read", at(link)).await, "outside".into());
    }
    assert_eq!(probe.refused("chmod", at("@/in/escape")).await, "write:@/out/secret");
    assert_eq!(probe.refused("append", text_at("@/in/dangling")).await, "write:@/out/new");
    assert!(probe.error("read", at("@/in/loop")).await.contains("more than 40 links"));
    probe.value("remove", at("@/in")).await;
    assert_eq!(probe.text_of("@/out/secret"), "outside");
}

#[tokio::test]
async fn a_rule_may_be_written_through_a_link() {
    for rule in ["write:@/run", "write:@/run/file", "write:@/alias"] {
        let probe = with_files(&[rule]);
        probe.link("@/run", "@/in");
        probe.link("@/alias", "in/file");
        for path in ["@/run/file", "@/in/file", "@/alias"] {
            probe.put("@/in/file", "old");
            probe.value("write", text_at(path)).await;
            assert_eq!(probe.text_of("@/in/file"), "new");
        }
        assert!(probe.path("@/alias").is_symlink());
    }
}

#[tokio::test]
async fn a_link_cannot_take_the_place_of_a_rules_path() {
    let probe = with_files(&["write:@/in", "write:@/out/slot"]);
    probe.value("symlink", from_to("@/out", "@/in/link")).await;
    for function in ["symlink", "rename", "hard_link"] {
        let planting = from_to("@/in/link", "@/out/slot");
        assert_eq!(probe.refused(function, planting).await, "write:@/out");
    }
}

#[tokio::test]
async fn a_planted_link_does_not_redirect_a_rule_below_it() {
    for nested in ["read:@/in/data", "write:@/in/data/secret", "read:@/alias"] {
        let probe = with_files(&["write:@/in", nested]);
        probe.link("@/alias", "in/data");
        probe.value("symlink", from_to("@/out", "@/in/data")).await;
        for path in ["@/in/data/secret", "@/out/secret"] {
            assert_eq!(probe.refused("read", at(path)).await, "read:@/out/secret");
        }
    }
}

#[tokio::test]
async fn a_link_that_a_rule_follows_cannot_be_taken_away() {
    // Without `run`, `in` would not look writable, and the link planted there would be trusted.
    let probe = with_files(&["write:@/var/run", "read:@/in/data"]);
    probe.put("@/var/file", "");
    probe.link("@/var/run", "@/in");
    probe.value("symlink", from_to("@/out", "@/in/data")).await;
    let moving = from_to("@/var/run", "@/in/moved");
    assert_eq!(probe.refused("rename", moving).await, "write:@/var");
    probe.needs("write:@/var", "remove", at("@/var/run")).await;
}

#[tokio::test]
async fn hard_links_and_renames_need_both_ends_writable() {
    let probe = with_files(&["write:@/in", "read:@/out"]);
    probe.needs("write:@/out/secret", "hard_link", from_to("@/out/secret", "@/in/a")).await;
    probe.needs("write:@/out/secret", "rename", from_to("@/out/secret", "@/in/b")).await;
    probe.needs("write:@/out", "rename", from_to("@/in/a", "@/out/c")).await;
    assert_eq!([probe.text_of("@/in/b"), probe.text_of("@/out/c")], ["outside"; 2]);
}

#[tokio::test]
async fn swapping_a_link_in_after_the_check_does_not_lead_out() {
    let probe = with_files(&["read:@/in"]);
    probe.put("@/in/folder/secret", "inside");
    probe.link("@/in/link", "../out");
    let (folder, link) = (probe.path("@/in/folder"), probe.path("@/in/link"));
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = Arc::downgrade(&stop);
    let swapper = std::thread::spawn(move || {
        while stopped.upgrade().is_some_and(|stop| !stop.load(Relaxed)) {
            renameat_with(CWD, &folder, CWD, &link, RenameFlags::EXCHANGE).unwrap();
        }
    });
    for _ in 0..500 {
        if let Ok(reply) = probe.call("read", at("@/in/folder/secret")).await {
            assert_eq!(reply.value, "inside".into());
        }
    }
    stop.store(true, Relaxed);
    swapper.join().unwrap();
}

#[tokio::test]
async fn a_refusal_does_not_tell_what_exists() {
    let probe = with_files(&["write:@/in"]);
    probe.link("@/out/link", "secret");
    probe.link("@/out/loop", "loop");
    for suffix in ["", "/below"] {
        let message = async |name: &str| {
            let message = probe.error("read", at(&format!("@/out/{name}{suffix}"))).await;
            message.replace(&format!("/out/{name}"), "")
        };
        for name in ["secret", "link", "loop"] {
            assert_eq!(message(name).await, message("missing").await);
        }
    }
    assert_eq!(probe.needs("read:@/out/link", "read", at("@/out/link")).await, "outside".into());
}

#[tokio::test]
async fn the_suggested_command_survives_a_shell() {
    let probe = Probe::granted(&[]);
    let path = "@/it's $(a) \"b\"; `c` é";
    probe.put(path, "odd");
    assert_eq!(probe.needs(&format!("read:{path}"), "read", at(path)).await, "odd".into());
}

#[tokio::test]
async fn replacing_is_atomic_and_keeps_the_attributes() {
    let probe = with_files(&["write:@/in/file", "write:@/in/new"]);
    let path = probe.path("@/in/file");
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    // Not every file system has these.
    let label = || getxattr(&path, "user.label", &mut [0; 8][..]).ok();
    let labelled = setxattr(&path, "user.label", b"kept", XattrFlags::empty()).ok().map(|()| 4);
    let old = fs::File::open(&path).unwrap();

    probe.value("abandon", at("@/in/file")).await;
    assert_eq!(probe.text_of("@/in/file"), "inside");
    probe.value("write", text_at("@/in/file")).await;
    assert_eq!(probe.text_of("@/in/file"), "new");
    assert_eq!(std::io::read_to_string(old).unwrap(), "inside");
    assert_eq!((mode(&probe, "@/in/file"), label()), (0o640, labelled));

    probe.value("write", map! { "path" => "@/in/new", "text" => "", "mode" => 0o751 }).await;
    assert_eq!(mode(&probe, "@/in/new"), 0o751);
    assert_eq!(fs::read_dir(probe.path("@/in")).unwrap().count(), 2);
}

#[tokio::test]
async fn paths_chains_of_links_trees_and_listings_are_limited() {
    let mut probe = with_files(&["write:@/in"]);
    probe.limits.output_mb = 1;
    probe.link("@/in/1", "file");
    (2..=41).for_each(|link| probe.link(&format!("@/in/{link}"), &(link - 1).to_string()));
    assert_eq!(probe.value("read", at("@/in/40")).await, "inside".into());
    probe.put(&format!("@/in/{}file", "deep/".repeat(257)), "");
    (0..4200).for_each(|number| probe.put(&format!("@/in/wide/{number:0250}"), ""));
    for (function, path, limit) in [
        ("read", &*"/".repeat(4097), "a path has at most 4096 bytes"),
        ("read", "@/in/41", "more than 40 links"),
        ("remove", "@/in/deep", "more than 256 folders deep"),
        ("list", "@/in/wide", "larger than 1 MB (limit `output_mb`)"),
    ] {
        let message = probe.error(function, at(path)).await;
        assert!(message.ends_with(limit), "{message}");
    }
    probe.value("remove", at("@/in/deep/deep")).await;
}

#[tokio::test]
async fn a_fifo_does_not_hang_the_call() {
    let probe = with_files(&["write:@/in"]);
    nix::unistd::mkfifo(&probe.path("@/in/fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let (read, write) = (at("@/in/fifo"), text_at("@/in/fifo"));
    for (function, arguments) in [("read", &read), ("write", &write), ("append", &write)] {
        assert!(probe.error(function, arguments.clone()).await.ends_with("a FIFO, not a file"));
    }
}

#[tokio::test]
async fn files_in_proc_work_but_keep_their_secrets() {
    let probe = Probe::granted(&["read:/proc"]);
    assert!(probe.value("read", at("/proc/meminfo")).await.to_string().contains("MemTotal"));
    assert!(probe.value("read", at("/proc/mounts")).await.to_string().contains("proc"));
    probe.needs("read:/", "sha256", at("/proc/self/environ")).await;
    assert_eq!(probe.refused("read", at("/proc/self/mem")).await, "read:/");
    let through_root = format!("/proc/self/root{}", probe.expand("@/x"));
    assert_eq!(probe.refused("read", at(&through_root)).await, "read:@/x");
}

#[tokio::test]
async fn what_cannot_be_renamed_over_is_written_in_place() {
    // The name of the guest's own thread.
    let name = "/proc/thread-self/comm";
    let probe = Probe::granted(&["write:/proc"]);
    probe.value("write", map! { "path" => name, "text" => "renamed-guest" }).await;
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let mut names = threads.flat_map(|thread| fs::read_to_string(thread.path().join("comm")));
    assert!(names.any(|name| name == "renamed-guest\n"));
}

#[tokio::test]
#[ignore = "needs root"]
async fn owners_are_kept_or_set() {
    let probe = with_files(&["write:@/in"]);
    let owners = || probe.path("@/in/file").metadata().map(|it| (it.uid(), it.gid())).unwrap();
    chown(probe.path("@/in/file"), Some(NOBODY), Some(NOBODY)).unwrap();
    probe.value("write", text_at("@/in/file")).await;
    assert_eq!(owners(), (NOBODY, NOBODY));
    probe.value("write", map! { "path" => "@/in/file", "text" => "", "user" => "root" }).await;
    assert_eq!(owners(), (0, NOBODY));
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_strangers_link_in_a_public_folder_is_not_followed() {
    let probe = with_files(&["write:/"]);
    fs::set_permissions(probe.path("@/in"), Permissions::from_mode(0o1777)).unwrap();
    probe.link("@/in/bait", "@/out/secret");
    assert_eq!(probe.value("read", at("@/in/bait")).await, "outside".into());
    lchown(probe.path("@/in/bait"), Some(NOBODY), None).unwrap();
    assert!(probe.error("write", text_at("@/in/bait")).await.ends_with("not safe to follow"));
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_bind_mounted_file_is_written_in_place() {
    let probe = with_files(&["write:@/in/file"]);
    // The mounts are this thread's own, and those of the threads that it starts.
    #[allow(unsafe_code)]
    // SAFETY: a new mount namespace changes nothing in memory.
    let unshared = unsafe { nix::libc::unshare(nix::libc::CLONE_NEWNS) };
    assert_eq!(unshared, 0);
    let script = probe.expand("mount --make-rprivate / && mount --bind @/out/secret @/in/file");
    let mounted = std::process::Command::new("sh").args(["-c", &script]).status();
    assert!(mounted.unwrap().success());
    probe.value("write", text_at("@/in/file")).await;
    assert_eq!(probe.text_of("@/out/secret"), "new");
    assert_eq!(fs::read_dir(probe.path("@/in")).unwrap().count(), 1);
    let unmounted = std::process::Command::new("umount").arg(probe.path("@/in/file")).status();
    assert!(unmounted.unwrap().success());
}

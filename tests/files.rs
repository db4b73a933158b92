//! `salt://` files, `brine cp`, and `brine call`'s sources.

use std::fs::{self, File};
use std::io::Write;

use brine_registry::Digest;

use crate::harness::{Fleet, eventually};

/// Bytes that do not compress, and differ from one megabyte to the next.
fn write_noise(fleet: &Fleet, name: &str, megabytes: u64) {
    fleet.write(name, "");
    let (mut file, mut block) = (File::create(fleet.path(name)).unwrap(), vec![0; 1 << 20]);
    fastrand::Rng::with_seed(1).fill(&mut block);
    for number in 0..megabytes {
        block[..8].copy_from_slice(&number.to_le_bytes());
        file.write_all(&block).unwrap();
    }
}

fn digest(fleet: &Fleet, name: &str) -> Digest {
    Digest::of_reader(File::open(fleet.path(name)).unwrap()).unwrap()
}

#[test]
fn a_large_file_moves_in_bounded_memory_and_only_once() {
    const MEGABYTES: u64 = 96;
    let (fleet, master, [minion]) = Fleet::of(["web1"]);
    write_noise(&fleet, "master/srv/salt/large", MEGABYTES);
    fleet.result("web1", &["cp.list_master"]);
    let before = [&master, &minion].map(|daemon| daemon.megabytes("VmHWM"));
    fleet.result("web1", &["cp.get_file", "salt://large", &fleet.at("copy")]);
    assert_eq!(digest(&fleet, "copy"), digest(&fleet, "master/srv/salt/large"));
    for (daemon, before) in [&master, &minion].into_iter().zip(before) {
        assert!(daemon.megabytes("VmHWM") < before + MEGABYTES as f64 / 2.0);
    }

    let inode = || {
        let cached = fleet.result("web1", &["cp.cache_file", "salt://large"]);
        std::os::unix::fs::MetadataExt::ino(&fs::metadata(cached.as_str().unwrap()).unwrap())
    };
    assert_eq!(inode(), inode());
    fleet.write("master/srv/salt/large", "small now");
    assert_eq!(fleet.result("web1", &["cp.get_file_str", "salt://large"]), "small now");
}

#[test]
fn nothing_outside_the_roots_is_served() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.write("master/srv/salt/inside", "");
    std::os::unix::fs::symlink(fleet.path("master/master"), fleet.path("master/srv/salt/link"))
        .unwrap();
    for url in
        ["salt://../../master", "salt://link", &format!("salt://{}", fleet.at("master/master"))]
    {
        assert!(
            !fleet.brine(&["web1", "cp.get_file_str", url]).exits(1).stdout.contains("ret_port")
        );
    }
}

#[test]
fn cp_copies_folders_and_files_of_several_pieces() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    write_noise(&fleet, "site/deep/large", 3);
    fleet.write("site/empty", "");
    fleet.brine(&["cp", "web1", "site", &fleet.at("copy")]).ok().says(&fleet.at("copy/site/empty"));
    assert_eq!(digest(&fleet, "copy/site/deep/large"), digest(&fleet, "site/deep/large"));
    assert_eq!(fleet.path("copy/site/deep").read_dir().unwrap().count(), 1);

    fleet
        .brine(&["cp", "web1", "site/empty", &fleet.at("site/empty/below")])
        .exits(1)
        .says("web1:");
    fleet.brine(&["cp", "web1", "absent", "/nowhere"]).exits(1).says("cannot read absent");
    fleet.brine(&["cp", "db*", "site/empty", "/nowhere"]).exits(2);
}

#[test]
fn cp_reaches_minions_that_share_a_folder() {
    let (fleet, _master, _minions) = Fleet::of(["web1", "web2"]);
    write_noise(&fleet, "large", 3);
    fleet.write("shared/copy", "old");
    fleet.brine(&["cp", "web*", "large", &fleet.at("shared/copy")]).ok();
    assert_eq!(digest(&fleet, "shared/copy"), digest(&fleet, "large"));
    assert_eq!(fleet.path("shared").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs root"]
fn a_tree_moves_to_another_file_system_unless_it_is_too_deep() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let (_minion, disk) = fleet.minion_with_disk("web1", "disk");
    let leaf = |tree: &str, depth| format!("{tree}{}/leaf", "/d".repeat(depth));
    let move_tree = |tree: &str, depth| {
        fleet.write(&leaf(tree, depth), "kept");
        fleet.brine(&["web1", "file.move", &fleet.at(tree), &fleet.at("disk")])
    };
    move_tree("deep", 255).ok();
    assert_eq!(fs::read_to_string(disk.join(leaf("deep", 255))).unwrap(), "kept");
    assert!(!fleet.path("deep").exists());

    move_tree("deeper", 257).exits(1).says("is more than 256 folders deep");
    assert_eq!(fleet.read(&leaf("deeper", 257)), "kept");
}

#[test]
fn call_takes_pillar_and_files_from_the_master_or_from_here() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    for (root, origin) in [("master/srv", "master"), ("here", "here")] {
        fleet.write(&format!("{root}/pillar/top.sls"), "base: {web1: [data]}");
        fleet.write(&format!("{root}/pillar/data.sls"), format!("origin: {origin}"));
        fleet.write(&format!("{root}/salt/note"), origin);
    }
    let call =
        |words: &[&str]| fleet.brine(&[&["call", "-c", "web1", "--out=txt"], words].concat());
    assert_eq!(call(&["pillar.get", "origin"]).ok().stdout, "local: master\n");
    assert_eq!(call(&["cp.get_file_str", "salt://note"]).ok().stdout, "local: master\n");
    assert_eq!(
        call(&["--pillar-root", "here/pillar", "pillar.get", "origin"]).ok().stdout,
        "local: here\n"
    );
    assert_eq!(
        call(&["--file-root", "here/salt", "cp.get_file_str", "salt://note"]).ok().stdout,
        "local: here\n"
    );
    call(&["--retcode-passthrough", "cmd.run", "exit 9"]).exits(9);

    call(&["grains.setval", "role", "db"]).ok();
    eventually("the minion to have it", || {
        fleet.brine(&["-G", "role:db", "grains.get", "role"]).ok().stdout.contains("db")
    });
    assert!(!minion.log().contains("No session"));
}

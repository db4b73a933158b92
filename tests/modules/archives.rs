//! `archive`, with the real archivers.

use std::fs;

use serde_json::json;

use super::result;
use crate::harness::{Fleet, run};

#[test]
fn a_tar_file_goes_there_and_back() {
    let fleet = Fleet::new();
    for name in ["--version.txt", "два слова.txt", ".hidden.txt", "other.log"] {
        fleet.write(&format!("in/{name}"), name);
    }
    fs::create_dir(fleet.path("out")).unwrap();
    let (cwd, archive) = (format!("cwd={}", fleet.at("in")), fleet.at("in/07:30.tar"));
    assert_eq!(result(&fleet, &["archive.tar", "cf", "07:30.tar", "*.txt", &cwd]), json!([]));
    let members = json!(["--version.txt", "два слова.txt"]);
    assert_eq!(result(&fleet, &["archive.list", &archive]), members);

    result(&fleet, &["archive.gzip", &archive]);
    assert!(!fleet.path("in/07:30.tar").exists());
    result(&fleet, &["archive.gunzip", &format!("{archive}.gz")]);
    let dest = format!("dest={}", fleet.at("out"));
    assert_eq!(result(&fleet, &["archive.tar", "xvf", &archive, &dest]), members);
    assert_eq!(fleet.read("out/два слова.txt"), "два слова.txt");

    fleet.call(&["archive.tar", "cf", "x.tar", "*.none", &cwd]).exits(1).says("*.none");
    fleet.call(&["archive.gzip", &archive, "template=jinja"]).exits(1).says("not supported");
}

#[test]
#[ignore = "needs zip and unzip"]
fn a_zip_file_goes_there_and_back() {
    let fleet = Fleet::new();
    for name in ["-r", "a[1]", "a1", "папка/файл"] {
        fleet.write(&format!("in/{name}"), name);
    }
    let (cwd, archive, out) =
        (format!("cwd={}", fleet.at("in")), fleet.at("b[1].jar"), fleet.at("o/ut"));
    let members = json!(["-r", "a1", "a[1]", "папка/", "папка/файл"]);
    assert_eq!(result(&fleet, &["archive.zip", &archive, "*", &cwd]), members);
    fleet.call(&["archive.zip", &archive, "a1,absent", &cwd]).exits(1).says("absent");
    let unpacked =
        result(&fleet, &["archive.unzip", &archive, &out, "excludes=-r,a[1]", "trim_output=1"]);
    assert_eq!(unpacked, json!(["a1", "List trimmed after 1 files."]));
    let found = ["-r", "a[1]", "a1", "папка/файл"].map(|name| fleet.read(&format!("o/ut/{name}")));
    assert_eq!(found, ["", "", "a1", "папка/файл"]);
    assert_eq!(result(&fleet, &["archive.zip", &archive, "a1", &cwd]), json!(["a1"]));
    fleet.call(&["archive.cmd_zip", &archive, "папка", &cwd]).ok().says("adding: ");

    let password = r#"a "b\c"#;
    run(fleet.command("zip").args(["-P", password, "locked.zip", "in/a1"]), "").ok();
    let unlock = |function, password| {
        fleet.call(&[function, &fleet.at("locked.zip"), &out, &format!("password={password}")])
    };
    unlock("archive.unzip", "").exits(1).says("password");
    unlock("archive.cmd_unzip", password).ok();
    unlock("archive.unzip", password).ok();
    assert_eq!(fleet.read("o/ut/in/a1"), "a1");
}

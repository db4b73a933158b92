//! `file` and `cp` on whole files and trees.

use std::fs;

use super::scene::Scene;

#[test]
fn trees_are_made_copied_moved_and_removed() {
    #[rustfmt::skip]
    Scene::new().answers(&[
        ("file.mkdir | @/a/b | mode=0750", "true"),
        ("file.get_mode | @/a", r#""0750""#),
        ("file.makedirs | @/a/c/file", "null"),
        ("file.copy | @/w | @/a/w | recurse=True", "true"),
        ("file.get_mode | @/a/w/abc", r#""0640""#),
        ("file.move | @/a/w | @/a/b", r#"{"result": true, "comment": "'@/a/w' moved to '@/a/b'"}"#),
        ("file.symlink | app.conf | @/a/b/w/link | force=True", "true"),
        ("file.touch | @/a/b/w/old | mtime=1000", "true"),
        ("file.find | @/a | delete | mtime=+1w", r#"["@/a/b/w/old"]"#),
        ("file.find | @/a | mindepth=3 | print=name", r#"["abc", "app.conf", "big.log", "link", "sub"]"#),
        ("file.read | @/a/b/w/link", r#""port=80\nname=shop\n""#),
        ("file.remove | @/a/b/w", "true"),
        ("file.remove | @/a/b/w", "false"),
        ("file.rmdir | @/a | recurse=True", "true"),
        ("cp.get_dir | salt://app/ | @/a", r#"["@/a/app/empty", "@/a/app/init.sls", "@/a/app/net.sls"]"#),
        ("cp.get_file | salt://app/net.sls | @/a/{{ grains.role }}/ | makedirs=True | template=jinja", r#""@/a/web/net.sls""#),
        ("cp.get_template | salt://id.j2 | @/a/id | greeting=hi", r#""@/a/id""#),
        ("file.read | @/a/id", r#""hi local at 8080\n""#),
        ("hashutil.base64_decodefile | YWJj | @/a/id", "true"),
        ("hashutil.base64_encodefile | @/a/id", r#""YWJj\n""#),
    ]);
}

#[test]
fn a_file_that_arrives_in_pieces_appears_whole_or_not_at_all() {
    let scene = Scene::new();
    let piece = |place: &str, offset: u32, data: &str, last: bool| {
        let (id, mode, relative) = ("f".repeat(32), 0o755, place.contains("sub/"));
        scene.call(&format!(
            "cp.recv_part | {place} | {id} | {offset} | {data} | {last} | {mode} | {relative}"
        ))
    };
    piece("@/w/link | new", 0, "one", false).ok();
    assert_eq!(scene.0.read("w/abc"), "abc");
    piece("@/w/link | new", 3, "two", true).ok();
    assert_eq!((scene.0.read("w/abc"), scene.mode("w/abc")), ("onetwo".into(), 0o640));

    piece("@/new | sub/tool", 0, "one", true).ok();
    assert_eq!(scene.mode("new/sub/tool"), 0o755);
    piece("@/new | sub/tool", 0, "two", false).ok();
    piece("@/new | sub/tool", 4, "gap", true).exits(1).says("3 bytes have arrived");
    piece("@/new | sub/../../out", 0, "one", true).exits(1).says("no name for a file");
    assert_eq!(scene.0.read("new/sub/tool"), "one");
    assert_eq!(fs::read_dir(scene.0.path("new/sub")).unwrap().count(), 1);
}

//! A call is written as its words between ` | `, and `@` stands for the scratch folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{Fleet, Ran, Salt};

/// A masterless minion with some grains, pillar, served files and files of its own.
pub struct Scene(pub Fleet);

impl Scene {
    pub fn new() -> Self {
        let scene = Self(Fleet::new());
        let fleet = &scene.0;
        let options =
            scene.placed("file_roots: {base: [@/files]}\npillar_roots: {base: [@/pillar]}");
        fleet.configure_minion("local", &options);
        fleet
            .write("salt/minion", scene.placed(&format!("id: local\nroot_dir: @/salt\n{options}")));
        for config in ["local/grains", "salt/grains"] {
            fleet.write(config, "role: web\ntags: [edge, blue]\nloc: {dc: ams, row: 7}\n");
        }
        fleet.write("pillar/top.sls", "base: {'*': [all]}");
        fleet.write("pillar/all.sls", "app: {port: 8080}\nloc: {dc: fra, cage: 2}");
        fleet.write("files/app/init.sls", "");
        fleet.write("files/app/net.sls", "abc");
        fs::create_dir(fleet.path("files/app/empty")).unwrap();
        fleet.write("files/hi.sh", "#!/bin/sh -e\necho hi $1 from $0\n");
        fleet.write(
            "files/id.j2",
            "{{ greeting }} {% include 'part.j2' %} at {{ pillar.app.port }}\n",
        );
        fleet.write("files/part.j2", "{{ grains.id }}");
        fleet.write("w/app.conf", "port=80\nname=shop\n");
        fleet.write("w/abc", "abc");
        // The word straddles the pieces in which `file.contains` reads.
        fleet.write("w/sub/big.log", ".".repeat((256 << 10) - 3) + "needle");
        scene.set_mode("w/abc", 0o640);
        symlink("abc", fleet.path("w/link")).unwrap();
        scene
    }

    pub fn placed(&self, text: &str) -> String {
        text.replace("@/", &self.0.at(""))
    }

    pub fn call(&self, call: &str) -> Ran {
        self.0.call(&self.placed(call).split(" | ").collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn result(&self, call: &str) -> Value {
        let ran = self.call(call);
        assert_eq!(ran.code, 0, "{call}: {ran:?}");
        ran.json()["local"].take()
    }

    #[track_caller]
    pub fn answers(&self, cases: &[(&str, &str)]) {
        let wrong = |(call, right): &(&str, &str)| {
            let right = json!({"local": self.placed(right).parse::<Value>().unwrap()});
            let ran = self.call(call);
            let is_right = ran.code == 0 && ran.stdout.parse().is_ok_and(|it: Value| it == right);
            (!is_right).then(|| format!("{call}\n  wanted {right}\n  {ran:?}"))
        };
        let wrong: Vec<_> = cases.iter().filter_map(wrong).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    /// Salt, with the same grains, pillar and files.
    pub fn salt(&self) -> impl FnMut(&str) -> Value {
        let mut salt = Salt::start(self.0.command("env"), &self.0.at("salt"));
        move |call| salt.call(&self.placed(call).split(" | ").collect::<Vec<_>>())
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.0.path(name)).unwrap().permissions().mode() & 0o7777
    }

    pub fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.0.path(name), Permissions::from_mode(mode)).unwrap();
    }
}

//! The templates of the recorded state trees, against the files that Salt wrote from them.

use std::fs;
use std::path::{Path, PathBuf};

use brine_value::{Map, Value, map};

use crate::{Context, Host, render};

struct Tree(PathBuf);

impl Host for Tree {
    fn template(&mut self, path: &str) -> Result<Option<String>, String> {
        Ok(fs::read_to_string(self.0.join("states").join(path)).ok())
    }

    fn has_function(&self, function: &str) -> bool {
        function == "cmd.run"
    }

    fn call(&mut self, _: &str, args: Vec<Value>, _: Map) -> Result<Value, String> {
        Ok(args[0].as_str().unwrap().strip_prefix("echo ").into())
    }
}

#[test]
fn give_the_files_that_salt_wrote() {
    let formula = "{% from 'proxy/map.jinja' import proxy with context %}";
    for (name, preamble, template, file) in [
        ("python-idioms", "", "report.j2", "report"),
        ("salt-filters", "", "f.j2", "filters"),
        ("formula-map", formula, "proxy/files/proxy.conf.j2", "etc/proxy/proxy.conf"),
    ] {
        let mut tree = Tree(
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/salt-cases/trees").join(name),
        );
        let [minion, expected] = ["minion.json", "expected.json"].map(|file| {
            serde_json::from_slice::<Value>(&fs::read(tree.0.join(file)).unwrap()).unwrap()
        });
        let mut grains = minion.get("grains").unwrap().as_map().unwrap().clone();
        grains.insert("id".into(), minion.get("id").unwrap().clone());
        let context = Context {
            grains: &grains.into(),
            pillar: expected.get("pillar").unwrap(),
            opts: &Value::Null,
            variables: map! { "saltenv" => "base" },
        };
        let source = preamble.to_owned() + &tree.template(template).unwrap().unwrap();
        let text = render(template, &source, &context, &mut tree).unwrap().into_text();
        assert_eq!(Some(&text.into()), expected.traverse(&format!("files:{file}:content"), ":"));
    }
}

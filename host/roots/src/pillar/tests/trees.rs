//! Pillar trees against what Salt 3008.4 made of them.

use super::*;

fn recorded(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/salt-cases").join(path)
}

fn json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(recorded(path)).unwrap()).unwrap()
}

fn compile_recorded(folder: &str, id: &str, grains: &Value) -> Value {
    let roots = Roots::new([("base".into(), vec![recorded(folder)])].into());
    PillarSource::new(PillarSettings { roots, ..settings(&recorded(folder)) })
        .compile(id, grains, None)
        .unwrap()
}

#[test]
fn the_recorded_trees_give_salts_pillar() {
    for tree in ["formula-map", "pillar-layers", "python-idioms", "salt-filters"] {
        let minion = json(&format!("trees/{tree}/minion.json"));
        let pillar = compile_recorded(
            &format!("trees/{tree}/pillar"),
            "web1",
            minion.get("grains").unwrap(),
        );
        assert_eq!(
            Some(&pillar),
            json(&format!("trees/{tree}/expected.json")).get("pillar"),
            "{tree}"
        );
    }
}

#[test]
fn each_minion_gets_only_its_own() {
    let pillar =
        |id, role| compile_recorded("cli-tree/pillar", id, &map! { "role" => role }.into());
    let (web, db) = (pillar("web1", "web"), pillar("db1", "db"));
    assert_eq!((web.get("whoami"), web.get("database")), (Some(&"web1".into()), None));
    assert_eq!((db.traverse("database:name", ":"), db.get("app")), (Some(&"shop".into()), None));
}

#[test]
fn small_trees_give_salts_pillar_in_salts_order() {
    for case in yaml(include_str!("recorded.yaml")).as_list().unwrap() {
        let files = case.get("files").unwrap().as_map().unwrap();
        let files: Vec<_> = files
            .iter()
            .map(|(path, text)| (path.as_str().unwrap(), text.as_str().unwrap()))
            .collect();
        assert_eq!(
            compile(&files),
            case.get("pillar").unwrap().to_string(),
            "{}",
            case.get("name").unwrap()
        );
    }
}

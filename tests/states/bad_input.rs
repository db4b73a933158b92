//! Mistakes in trees and on command lines.

use super::{Lab, in_order};

const BYSTANDER: &str = "bystander:\n  file.touch: [name: @ROOT@/touched]\n";

#[test]
fn every_mistake_is_named_with_its_place_and_nothing_runs() {
    let lab = Lab::new();
    lab.serve("fine.sls", BYSTANDER);
    for (path, text) in [
        ("jinja.sls", "a: test.nop\n{% if %}\n"),
        (
            "yaml.sls",
            "{% for n in range(5) %}\ns{{ n }}: test.nop\n{% endfor %}\nb: [\n  c: d: e\n",
        ),
        ("undefined.sls", "\n{% from 'lib.jinja' import port with context %}"),
        ("lib.jinja", "\n\n{% set port = pillar.nope.port %}"),
        ("twice.sls", "same: test.nop\nother: test.nop\nsame: test.nop\n"),
        ("lost.sls", "include:\n  - fine\n  - .nowhere\n"),
        ("python.sls", "#!py\ndef run():\n    return {}\n"),
        (
            "links.sls",
            "a:\n  test.nop:\n    - require: [b]\nb:\n  test.nop:\n    - watch:\n      - test: a\n      - file: bystandr\n",
        ),
        ("again.sls", "\nbystander: test.nop\nextend:\n  nobody: {test: []}\n"),
    ] {
        lab.serve(path, text);
    }
    let mut ran = lab.run(&["state.apply", "fine,jinja,yaml,undefined,twice,lost,python"]).exits(1);
    for said in [
        "Data failed to compile:",
        "jinja.sls:2: ",
        "yaml.sls:5: invalid YAML",
        "lib.jinja:3: `pillar.nope` is undefined, from undefined.sls:2",
        "twice.sls:3: ",
        "lost.sls:3: No matching sls found for 'nowhere'",
        "write a module with the Python SDK",
    ] {
        ran = ran.says(said);
    }
    lab.run(&["state.apply", "fine,links,again"])
        .exits(1)
        .says("links.sls:3: 'a' waits for 'b' (require)")
        .says(
            "links.sls:8: Referenced state does not exist for requisite [watch: (file: bystandr)]",
        )
        .says("did you mean 'bystander'?")
        .says(
            "again.sls:2: The conflicting ID 'bystander' is found in SLS 'base:fine' (fine.sls:1)",
        )
        .says("again.sls:4: Cannot extend ID 'nobody'");
    for (option, said) in [
        ("tset=True", "There is no option 'tset'; did you mean 'test'?"),
        ("test=Ture", "'test' must be True or False"),
        ("pillar=port", "'pillar' must be a mapping"),
        ("saltenv=nope", "nope"),
        ("mock=True", "Salt has the option 'mock', but Brine does not"),
    ] {
        lab.run(&["state.apply", "fine", option]).exits(1).says(said);
    }
    lab.serve("top.sls", "base:\n  '*': [fine]\n  'web* and': [fine]\n");
    lab.run(&["state.apply"]).exits(1).says("top.sls:3: ");
    assert!(!lab.fleet.path("touched").exists());
}

#[test]
fn an_unknown_argument_fails_its_state_unless_the_template_takes_it() {
    let lab = Lab::new();
    lab.serve("port.j2", "{{ port }} {{ tls | default('') }}\n");
    let state = |name: &str, arguments: &str| {
        format!(
            "@ROOT@/{name}:\n  file.managed:\n    - source: salt://port.j2\n    - template: jinja\n{arguments}\n"
        )
    };
    let tree = [
        state("shallow", "    - context:\n      port: 80\n      unused: 1"),
        state("bare", "    - port: 81"),
        state("merged", "    - defaults: {port: 82, tls: {a: 1}}\n    - context: {tls: {b: 2}}"),
        state("stray", "    - port: 83\n    - proprietor: ana"),
        state("slip", "    - context:\n      port: 84\n      mdoe: 600"),
        state("lacking", "    - port: 85\n    - win_owner: ana"),
    ];
    lab.serve("main.sls", &tree.concat());
    let answer = lab.answer(&["state.apply", "main"]);
    let written =
        ["shallow", "bare", "merged", "stray", "slip", "lacking"].map(|name| lab.fleet.read(name));
    assert_eq!(written, ["80 \n", "81 \n", "82 {'a': 1, 'b': 2}\n", "", "", ""], "{answer}");
    let comments: Vec<_> =
        in_order(&answer)[3..].iter().map(|(_, state)| &state["comment"]).collect();
    assert_eq!(
        comments,
        [
            "main.sls:24: file.managed has no argument 'proprietor'",
            "main.sls:31: file.managed has no argument 'mdoe'; did you mean 'mode'?",
            "main.sls:37: Salt's file.managed has the argument 'win_owner', but Brine's does not",
        ]
    );
    lab.serve(
        "twice.sls",
        "a: test.nop\nb:\n  test.nop:\n    - require: [a]\n    - require: [a]\n",
    );
    lab.run(&["state.apply", "twice"]).ok().says("Warnings: twice.sls:4: `require` is given twice");
}

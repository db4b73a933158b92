use super::*;

fn function(parameters: &str) -> Function {
    serde_json::from_str(&format!(r#"{{"name": "f", "parameters": [{parameters}]}}"#)).unwrap()
}

fn run() -> Function {
    function(
        r#"{"name": "cmd", "kind": "text"},
           {"name": "cwd", "kind": "text", "style": "optional"},
           {"name": "timeout", "kind": "integer", "style": "optional", "default": 5},
           {"name": "stdin", "style": "optional", "sensitive": true}"#,
    )
}

fn call(words: &[&str]) -> Call {
    Call::from_words("m.f", words.iter().map(|word| (*word).to_owned()))
}

#[test]
fn a_text_parameter_gets_the_word_as_typed() {
    for (typed, expected) in [
        ("16:10", "16:10"),
        ("007", "007"),
        ("true", "true"),
        ("'007'", "007"),
        ("'a' && 'b'", "'a' && 'b'"),
        ("A=1 printenv A", "A=1 printenv A"),
        ("cmd=no", "no"),
    ] {
        let bound = call(&[typed]).bind(&run()).unwrap();
        assert_eq!(bound.by_name["cmd"], expected.into());
        assert_eq!(bound.by_name["timeout"], 5.into());
    }
}

#[test]
fn a_word_of_several_lines_goes_to_the_parameter_that_it_names() {
    for (words, name, expected) in [
        (&["cat", "stdin=a\nb"][..], "stdin", "a\nb"),
        (&["cat", "cwd=a\n"], "cwd", "a\n"),
        (&["cat", "x=a\nb"], "cwd", "x=a\nb"),
        (&["cwd=1\necho $cwd"], "cmd", "cwd=1\necho $cwd"),
    ] {
        assert_eq!(call(words).bind(&run()).unwrap().by_name[name], expected.into());
    }
}

#[test]
fn none_leaves_out_only_what_may_be_left_out() {
    let bound = call(&["None", "cwd=None"]).bind(&run()).unwrap();
    assert_eq!((&bound.by_name["cmd"], &bound.by_name["cwd"]), (&"None".into(), &Value::Null));
}

#[test]
fn mistakes_name_the_parameter() {
    for (words, expected) in [
        (&[][..], "the argument 'cmd' is missing"),
        (&["ls", "cdw=/"], "it has no argument 'cdw'; did you mean 'cwd'?"),
        (&["ls", "cmd=ls"], "the argument 'cmd' is given twice, by position and by name"),
        (&["ls", "timeout=soon"], "the argument 'timeout' must be an integer, not a string"),
        (&["a", "b", "1", "d", "e"], "it takes at most 4 positional arguments"),
    ] {
        assert_eq!(call(words).bind(&run()).err().unwrap().to_string(), expected);
    }
}

#[test]
fn variadic_and_keyword_parameters_take_the_rest() {
    let anything = function(
        r#"{"name": "args", "style": "variadic"}, {"name": "kwargs", "style": "keywords"}"#,
    );
    let bound = call(&["1", "k=a", "[x]", "k=yes"]).bind(&anything).unwrap();
    let expected = "{'args': [1, ['x']], 'kwargs': {'k': True}}";
    assert_eq!(Value::from(bound.by_name).to_string(), expected);

    let shown = call(&["password=hunter2", "pillar={a: hunter2}"]).shown(Some(&anything));
    assert!(!Value::from(shown).to_string().contains("hunter2"));
}

#[test]
fn records_show_converted_arguments_and_no_secret() {
    let shown = |words, function| Value::from(call(words).shown(function)).to_string();
    let run = run();
    assert_eq!(
        shown(&["007", "timeout=010", "stdin=hunter2"], Some(&run)),
        "['007', {'timeout': 10, 'stdin': '<withheld: sensitive>', '__kwarg__': True}]"
    );
    assert!(!shown(&["ls", "stdn=hunter2"], Some(&run)).contains("hunter2"));
    assert!(!shown(&["hunter2"], None).contains("hunter2"));
}

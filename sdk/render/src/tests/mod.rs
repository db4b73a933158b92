//! Templates against what Salt 3008.4 made of them, and what Salt cannot tell: errors and limits.

mod bad_input;
mod pipelines;
mod trees;

use brine_value::{Map, Value, map};

use crate::{Context, Error, Host};

/// The grains, pillar and other templates that `recorded.jsonl` was recorded with.
struct Fixture(Value);

impl Host for Fixture {
    fn template(&mut self, path: &str) -> Result<Option<String>, String> {
        Ok(self.0.get(path).map(Value::to_string))
    }

    fn has_function(&self, function: &str) -> bool {
        function == "test.arg"
    }

    fn call(&mut self, _: &str, args: Vec<Value>, kwargs: Map) -> Result<Value, String> {
        Ok(vec![Value::List(args), kwargs.into()].into())
    }

    /// Gives the message's second line.
    fn decrypt(&mut self, message: &str) -> Result<Vec<u8>, String> {
        match message.lines().nth(1).unwrap() {
            "damaged" => Err("cannot decrypt".into()),
            plain => Ok(format!("{plain}\n").into()),
        }
    }
}

fn with_fixture<T>(run: impl FnOnce(&Context, &mut dyn Host) -> T) -> T {
    let fixture: Value = serde_json::from_str(include_str!("context.json")).unwrap();
    let part = |name| fixture.get(name).unwrap();
    let opts = &map! { "id" => "web1" }.into();
    let context =
        Context { grains: part("grains"), pillar: part("pillar"), opts, variables: Map::new() };
    run(&context, &mut Fixture(part("templates").clone()))
}

fn render(source: &str) -> Result<String, Error> {
    with_fixture(|context, host| crate::render("main.sls", source, context, host))
        .map(|rendered| rendered.into_text())
}

/// Each recorded template, and its output unless Salt refused it.
fn recorded() -> impl Iterator<Item = (String, Option<String>)> {
    include_str!("recorded.jsonl").lines().map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let field = |name| case.get(name).unwrap().as_str().map(str::to_owned);
        (field("template").unwrap(), field("output"))
    })
}

#[test]
fn agrees_with_salt() {
    let mut differences = String::new();
    for (template, expected) in recorded() {
        let actual = render(&template).map_err(|error| error.to_string());
        if actual.as_ref().ok() != expected.as_ref() {
            differences += &format!("{template}\n  Salt:  {expected:?}\n  Brine: {actual:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn hands_other_functions_to_the_host() {
    assert_eq!(
        render("{{ salt.test.arg((1, 2), k={'a': none}) }}").unwrap(),
        "[[[1, 2]], {'k': {'a': None}}]"
    );
}

#[test]
fn ifelse_takes_the_first_case_that_holds() {
    assert_eq!(render("{{ ifelse(0, 'a', 1, 'b', 'c') }}{{ ifelse(0, 'a', 'c') }}").unwrap(), "bc");
}

#[test]
fn reads_any_line_ends_and_a_byte_order_mark() {
    assert_eq!(render("\u{feff}{% if 1 -%}\r\nż\r\n{% endif %}\rb\r\n").unwrap(), "ż\n\nb\n");
}

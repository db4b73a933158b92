//! From a signature to its manifest, and from a call to its function.

use brine_manifest::ParameterKind::{Any, Boolean, Integer, Number, Text};

use crate::calls::Call;
use crate::testing::Host;
use crate::{Value, map};

/// A sample.
#[crate::module(name = "sample", requests = ["read:/etc", "run:ls ..."])]
mod renamed {
    use std::collections::BTreeMap;
    use std::net::IpAddr;
    use std::path::Path;

    use crate::{Context, Result, bail, set_retcode};

    pub use super::elsewhere::{Size, measure};

    /// Greet "someone".
    ///
    ///     an example
    #[function(read_only, immediate, alias = "hi")]
    pub fn greet(#[default("world")] name: &str, title: Option<&str>) -> String {
        format!("{}{name}", title.unwrap_or_default())
    }

    #[function(name = "match", sensitive)]
    pub fn kinds(
        r#type: &Path,
        #[default(-1)] arguments: i8,
        #[default(2)] result: Option<f64>,
        #[default(false)] _ignored: bool,
        #[default(["a"])] list: &[String],
        #[text] address: Option<IpAddr>,
    ) -> String {
        format!("{type:?} {arguments} {result:?} {list:?} {address:?}")
    }

    pub fn sum(
        #[variadic] terms: Vec<u32>,
        #[default(1)] scale: u32,
        #[keywords] more: BTreeMap<String, u32>,
    ) -> u32 {
        scale * terms.iter().chain(more.values()).sum::<u32>()
    }

    pub fn unlock(#[sensitive] pin: u16) {
        set_retcode(pin.into());
    }

    pub fn parse(text: &str) -> Result<u8> {
        if text.is_empty() {
            bail!("{text:?} is empty");
        }
        private(text).context("no byte")
    }

    pub fn foreign_error() -> Result<(), String> {
        Err("plain".into())
    }

    #[cfg(not(test))]
    pub fn absent() {}

    fn private(text: &str) -> Result<u8> {
        Ok(text.parse()?)
    }
}

mod elsewhere {
    #[derive(serde::Serialize, serde::Deserialize)]
    pub struct Size {
        width: u8,
    }

    /// In another file.
    #[crate::function(read_only)]
    pub fn measure(size: Size) -> Size {
        size
    }
}

fn outcome(call: Call) -> Result<Value, String> {
    let reply = Host::new(&renamed::MODULE).call(call);
    reply.map(|reply| reply.value).map_err(|e| e.to_string())
}

#[test]
fn the_manifest_comes_from_the_source() {
    let manifest = Host::new(&renamed::MODULE).manifest();
    assert_eq!(manifest.name.as_str(), "sample");
    assert_eq!(manifest.version.as_str(), env!("CARGO_PKG_VERSION"));
    assert_eq!(manifest.help, "A sample.");
    assert_eq!(manifest.requests[1].to_string(), "run:ls ...");
    let signatures: Vec<_> = manifest.functions.iter().map(|f| f.to_string()).collect();
    let expected = [
        "measure(size)",
        "greet(name='world', title=None)",
        "hi(name='world', title=None)",
        "match(type, arguments=-1, result=2, ignored=False, list=['a'], address=None)",
        "sum(*terms, scale=1, **more)",
        "unlock(pin)",
        "parse(text)",
        "foreign_error()",
    ];
    assert_eq!(signatures, expected);

    let function = |name| manifest.function(name).unwrap();
    assert_eq!(function("hi").help, "Greet \"someone\".\n\n    an example");
    assert_eq!(function("measure").help, "In another file.");
    let flags =
        |name| [function(name).read_only, function(name).immediate, function(name).sensitive];
    assert_eq!(flags("hi"), [true, true, false]);
    assert_eq!(flags("match"), [false, false, true]);
    assert!(function("unlock").parameters[0].sensitive);
    let kinds = |name| Vec::from_iter(function(name).parameters.iter().map(|p| p.kind));
    assert_eq!(kinds("match"), [Text, Integer, Number, Boolean, Any, Text]);
    assert_eq!(kinds("sum"), [Integer; 3]);
}

#[test]
fn arguments_reach_their_parameters() {
    assert_eq!(outcome(Call::new("sample.greet")), Ok("world".into()));
    let call = Call::new("hi").arg("Who").keyword("title", "Dr ");
    assert_eq!(outcome(call), Ok("Dr Who".into()));
    let call = Call::new("match").arg("/a").keyword("address", "::1");
    let expected = r#""/a" -1 Some(2.0) ["a"] Some(::1)"#;
    assert_eq!(outcome(call), Ok(expected.into()));
    let call = Call::new("sum").arg(1).arg(2).keyword("scale", 10);
    assert_eq!(outcome(call.keyword("extra", 4)), Ok(70.into()));
    let size = Value::from(map! { "width" => 3 });
    assert_eq!(outcome(Call::new("measure").arg(size.clone())), Ok(size));
}

#[test]
fn an_error_says_what_went_wrong() {
    let parse = || Call::new("parse");
    for (call, expected) in [
        (parse().arg(""), "\"\" is empty"),
        (parse().arg("x"), "no byte: invalid digit found in string"),
        (Call::new("foreign_error"), "plain"),
        (Call::new("measure").arg(map! {}), "invalid argument 'size': missing field `width`"),
        (
            Call::new("unlock").arg("hunter2"),
            "invalid argument 'pin', which is sensitive and so not shown",
        ),
        (parse(), "parse(text) is missing 'text'"),
        (parse().arg("1").arg("2"), "parse(text) got too many arguments"),
        (parse().arg("1").keyword("text", "2"), "parse(text) got 'text' twice"),
        (parse().arg("1").keyword("base", 2), "parse(text) has no parameter 'base'"),
        (Call::new("private"), "'private' is not available"),
    ] {
        assert_eq!(outcome(call), Err(expected.to_owned()));
    }
}

#[test]
fn a_retcode_lasts_for_one_call() {
    let host = Host::new(&renamed::MODULE);
    assert_eq!(host.call(Call::new("unlock").arg(3)).unwrap().retcode, 3);
    assert_eq!(host.retcode(), 3);
    assert_eq!(host.call(Call::new("greet")).unwrap().retcode, 0);
}

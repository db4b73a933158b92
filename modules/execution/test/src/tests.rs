//! Salt's answers to the same calls.

use brine_sdk::calls::Call;
use brine_sdk::testing::Host;
use brine_sdk::{Value, map};

use crate::test;

fn printed(call: Call) -> String {
    match Host::new(&test::MODULE).call(call) {
        Ok(reply) => reply.value.to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn shows_arguments_as_python_would() {
    let call = |name| Call::new(name).arg(1).keyword("__k", Value::Null);
    assert_eq!(printed(call("arg_clean")), "{'args': [1], 'kwargs': {}}");
    let expected = r#"{'args': '(1,)', 'kwargs': "{'__k': None}"}"#;
    assert_eq!(printed(call("arg_repr")), expected);
    let expected = map! { "args" => vec!["<class 'float'>"], "kwargs" => map! {} };
    assert_eq!(test::arg_type(vec![0.5.into()], map! {}), expected);
}

#[test]
fn counts_fibonacci_numbers_as_far_as_they_fit() {
    let fib = |position| test::fib(position).map(|(number, _)| number.to_string());
    assert_eq!([0, 1, 2, 10].map(|n| fib(n).unwrap()), ["0", "1", "1", "55"]);
    assert_eq!(fib(184).unwrap(), "127127879743834334146972278486287885163");
    assert!(fib(185).is_err());
}

#[test]
fn sleeps_for_whole_and_partial_seconds() {
    let host = Host::new(&test::MODULE);
    host.call(Call::new("sleep").arg(2)).unwrap();
    host.call(Call::new("sleep").arg(0.5)).unwrap();
    assert!(host.call(Call::new("sleep").arg(-1)).is_err());
    assert_eq!(host.slept().as_millis(), 2500);
}

#[test]
fn hashes_the_digits_of_the_number() {
    let call = Call::new("rand_str").arg(0).arg("md5");
    assert_eq!(printed(call), "cfcd208495d565ef66e7dff9f98764da");
    assert_eq!(printed(Call::new("random_hash")).len(), 64);
}

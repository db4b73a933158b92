//! The input is a message of a Salt minion, without its encryption.

use brine_value::{Value, from_msgpack, to_msgpack, to_value};
use brine_wire::classic::{MAX_DEPTH, read};

const MAX_ITEMS: usize = 500;

pub fn check(input: &[u8]) -> bool {
    let Ok(value) = read(input, MAX_ITEMS) else { return false };
    assert!(items(&value).len() <= MAX_ITEMS && value.nests_within(MAX_DEPTH));
    assert_eq!(to_value(&value).unwrap(), value);

    let written = to_msgpack(&value).unwrap();
    assert_eq!(read(&written, MAX_ITEMS).unwrap(), value);
    assert!(read(&written[..written.len() - 1], MAX_ITEMS).is_err());

    // The library's reader differs only in what it takes for text.
    if let Ok(theirs) = from_msgpack::<Value>(input)
        && !items(&theirs).iter().any(|item| matches!(item, Value::Bytes(_)))
    {
        assert_eq!(value, theirs);
    }
    true
}

fn items(value: &Value) -> Vec<&Value> {
    let inner = match value {
        Value::List(list) => list.iter().flat_map(items).collect(),
        Value::Map(map) => map.keys().chain(map.values()).flat_map(items).collect(),
        _ => Vec::new(),
    };
    [vec![value], inner].concat()
}

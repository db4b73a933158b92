//! JSON on one line, spaced as Python's. No value can fail to be written.

use brine_sdk::Value;

pub fn json(value: &Value) -> String {
    written(value, "\0")
}

/// PostgreSQL refuses NUL even when it is escaped, so it becomes U+FFFD.
pub fn jsonb(value: &Value) -> String {
    written(value, "\u{fffd}")
}

fn written(value: &Value, nul: &str) -> String {
    let listed = |items: Vec<String>| items.join(", ");
    match value {
        Value::List(items) => {
            format!("[{}]", listed(items.iter().map(|item| written(item, nul)).collect()))
        }
        Value::Map(map) => {
            let entry = |(key, value)| format!("{}: {}", quoted(key, nul), written(value, nul));
            format!("{{{}}}", listed(map.iter().map(entry).collect()))
        }
        scalar => bare(scalar).unwrap_or_else(|| quoted(scalar, nul)),
    }
}

fn bare(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some("null".to_owned()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Int(_) => Some(value.to_string()),
        Value::Float(number) if number.is_finite() => Some(value.to_string()),
        _ => None,
    }
}

fn quoted(value: &Value, nul: &str) -> String {
    let text = match value {
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => bare(other).unwrap_or_else(|| other.to_string()),
    };
    serde_json::to_string(&text.replace('\0', nul)).expect("any string can be written")
}

#[cfg(test)]
mod tests {
    use brine_sdk::map;

    use super::*;

    #[test]
    fn what_json_lacks_becomes_text() {
        let bytes = Value::Bytes(b"a\xff\n".to_vec());
        let value = map! { 1 => f64::NAN, true => bytes, vec![1] => vec![1.5, 1e100] };
        let expected = r#"{"1": "nan", "true": "a�\n", "[1]": [1.5, 1e+100]}"#;
        assert_eq!(json(&value.into()), expected);
    }

    #[test]
    fn only_a_real_nul_is_replaced_and_only_for_postgresql() {
        let value = map! { "k\0" => "\\u0000" }.into();
        assert_eq!(json(&value), r#"{"k\u0000": "\\u0000"}"#);
        assert_eq!(jsonb(&value), r#"{"k�": "\\u0000"}"#);
    }
}

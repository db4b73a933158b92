//! Filters for numbers and truth values.

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object, Operator};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    Ok(Some(match name {
        "int" => {
            let [default, base] = arguments.bind(["default", "base"])?;
            let truncated =
                || to_float(value).filter(|number| number.is_finite()).map(|number| number as i128);
            to_int(value, base.or(10).int()?).or_else(truncated).map_or(default.or(0), Object::Int)
        }
        "float" => {
            let [default] = arguments.bind(["default"])?;
            to_float(value).map_or(default.or(0.0), Object::Float)
        }
        "to_num" | "str_to_num" => {
            let number = to_int(value, 10).map(Object::Int).or(to_float(value).map(Object::Float));
            number.unwrap_or_else(|| value.clone())
        }
        "is_hex" => (value.str().is_ok() && to_int(value, 16).is_some()).into(),
        "abs" => {
            let sign = if value.float()?.is_sign_negative() { -1 } else { 1 };
            this.heap.binary(Operator::Multiply, value, &sign.into())?
        }
        "round" => round(value, arguments)?,
        "filesizeformat" => {
            let [binary] = arguments.bind(["binary"])?;
            file_size(to_float(value).ok_or_else(|| value.mismatch("a number"))?, binary.truth()?)
                .into()
        }
        "human_to_bytes" => {
            let [unit, is_metric] = arguments.bind(["default_unit", "handle_metric"])?;
            let size = byte_count(&this.heap.text(value)?, unit.or("B").str()?, is_metric.truth()?);
            size.ok_or("expected a size such as 512M or 2 GiB")?.into()
        }
        "to_bool" => Object::Bool(match value {
            Object::Str(text) => matches!(text.to_lowercase().as_str(), "yes" | "1" | "true"),
            Object::List(_) | Object::Dict(_) => value.truth()?,
            other => other.as_int().is_some_and(|number| number > 0),
        }),
        _ => return Ok(None),
    }))
}

fn to_int(value: &Object, base: i128) -> Option<i128> {
    let Object::Str(text) = value else {
        return value.as_int();
    };
    let text = text.trim().to_lowercase().replace('_', "");
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let marks = [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)];
    let marked =
        marks.iter().find(|(mark, radix)| digits.starts_with(mark) && [0, *radix].contains(&base));
    let (mark, base) = marked.copied().unwrap_or(("", base));
    let base = u32::try_from(base).ok().filter(|base| (2..=36).contains(base))?;
    i128::from_str_radix(&[sign, &digits[mark.len()..]].concat(), base).ok()
}

fn to_float(value: &Object) -> Option<f64> {
    match value {
        Object::Str(text) => text.trim().replace('_', "").parse().ok(),
        other => other.as_float(),
    }
}

fn round(value: &Object, arguments: &Arguments) -> Result<Object> {
    let [decimals, method] = arguments.bind(["precision", "method"])?;
    let (number, decimals) = (value.float()?, decimals.or(0).int()?.clamp(-300, 300) as i32);
    let scale = 10_f64.powi(decimals);
    let rounded = match (method.or("common").str()?, usize::try_from(decimals)) {
        ("ceil", _) => return Ok(((number * scale).ceil() / scale).into()),
        ("floor", _) => return Ok(((number * scale).floor() / scale).into()),
        ("common", Ok(_)) if value.as_int().is_some() => return Ok(value.clone()),
        // Formatting rounds the exact value, as Python does; scaling first would not.
        ("common", Ok(decimals)) => format!("{number:.decimals$}").parse().unwrap_or(number),
        ("common", _) => (number * scale).round_ties_even() * 10_f64.powi(-decimals),
        _ => return Err("the method must be common, ceil or floor".into()),
    };
    Ok(if value.as_int().is_some() { Object::Int(rounded as i128) } else { rounded.into() })
}

fn byte_count(size: &str, default_unit: &str, is_metric: bool) -> Option<i128> {
    let number = size.trim().trim_end_matches(char::is_alphabetic);
    let unit = Some(&size.trim()[number.len()..]).filter(|unit| !unit.is_empty());
    let unit = unit.unwrap_or(default_unit).to_lowercase();
    let (prefix, rest) =
        unit.split_at_checked(1).filter(|(_, rest)| ["", "b", "ib"].contains(rest))?;
    let base: f64 = if is_metric && rest == "b" { 1000.0 } else { 1024.0 };
    Some((number.trim().parse::<f64>().ok()? * base.powi("bkmgtpezy".find(prefix)? as i32)) as i128)
}

fn file_size(bytes: f64, binary: bool) -> String {
    let base = if binary { 1024.0 } else { 1000.0 };
    if bytes < base {
        return format!("{} Byte{}", bytes as i64, if bytes == 1.0 { "" } else { "s" });
    }
    let (mut size, mut prefix) = (bytes / base, if binary { 'K' } else { 'k' });
    for larger in "MGTPEZY".chars() {
        if size >= base {
            (size, prefix) = (size / base, larger);
        }
    }
    format!("{size:.1} {prefix}{}B", if binary { "i" } else { "" })
}

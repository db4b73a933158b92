//! What an unquoted scalar means. This is the only place that decides it.

use brine_value::Value;

/// Where a scalar was written.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// In a file, where existing trees rely on every one of Salt's rules.
    File,
    /// On a command line, where `12:30` is a time, `1.10` a version and 20 digits a job id.
    Word,
}

/// The value of an unquoted scalar, or `None` if it is text.
pub fn resolve(text: &str, dialect: Dialect) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN.into()),
        _ => Number::recognize(text)?.value(dialect),
    }
}

/// Whether some YAML 1.1 reader would take `text` for something else if it had no quotes.
pub fn is_ambiguous(text: &str) -> bool {
    matches!(text, "<<" | "=")
        || Number::recognize(text).is_some()
        || resolve(text, Dialect::File).is_some()
        || is_timestamp(text)
}

struct Number<'a> {
    sign: &'a str,
    digits: &'a str,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Radix(u32),
    LeadingZero,
    Float,
    Infinity,
    Base60,
}

impl<'a> Number<'a> {
    fn recognize(text: &'a str) -> Option<Self> {
        let (sign, body) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        if !body.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return None;
        }
        let (form, digits) = match (body.strip_prefix("0b"), body.strip_prefix("0x")) {
            (Some(digits), _) if is_digits(digits, 2) => (Form::Radix(2), digits),
            (_, Some(digits)) if is_digits(digits, 16) => (Form::Radix(16), digits),
            _ if body.starts_with('0') && is_digits(body, 8) => (Form::LeadingZero, body),
            _ if !body.starts_with('0') && is_digits(body, 10) => (Form::Radix(10), body),
            _ if matches!(body, ".inf" | ".Inf" | ".INF") => (Form::Infinity, body),
            _ if is_float(body, sign) => (Form::Float, body),
            _ if is_base60(body) => (Form::Base60, body),
            _ => return None,
        };
        Some(Self { sign, digits, form })
    }

    /// `None` for what stays text, which includes integers beyond 128 bits.
    fn value(&self, dialect: Dialect) -> Option<Value> {
        let is_word = dialect == Dialect::Word;
        let digits = self.digits.replace('_', "");
        let integer = |radix| i128::from_str_radix(&digits, radix).map(Value::Int).ok();
        let magnitude = match self.form {
            Form::Radix(radix) => integer(radix)?,
            // Salt keeps the mode `0644` from being octal, but only when it has no sign.
            Form::LeadingZero if is_word || self.sign.is_empty() => integer(10)?,
            Form::LeadingZero => integer(8)?,
            Form::Float if is_word && has_trailing_zero(&digits) => return None,
            Form::Float => Value::Float(digits.parse().ok()?),
            Form::Infinity => Value::Float(f64::INFINITY),
            Form::Base60 if is_word => return None,
            Form::Base60 => base60(&digits)?,
        };
        let value = match (self.sign, magnitude) {
            ("-", Value::Int(number)) => Value::Int(-number),
            ("-", Value::Float(number)) => Value::Float(-number),
            (_, magnitude) => magnitude,
        };
        let shorter_than_a_job_id = i128::from(i64::MIN)..10_i128.pow(19);
        match value {
            Value::Int(number) if is_word && !shorter_than_a_job_id.contains(&number) => None,
            value => Some(value),
        }
    }
}

fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// YAML 1.1 wants a point, and a sign on any exponent: `1e3` and `1.0e3` are text.
fn is_float(body: &str, sign: &str) -> bool {
    let (mantissa, exponent) = body.split_once(['e', 'E']).unwrap_or((body, "+0"));
    let Some((whole, fraction)) = mantissa.split_once('.') else {
        return false;
    };
    let has_start = match whole {
        "" => sign.is_empty() && fraction.starts_with(|c: char| c.is_ascii_digit()),
        _ => is_digits(whole, 10),
    };
    let power = exponent.strip_prefix(['-', '+']).unwrap_or_default();
    has_start
        && (fraction.is_empty() || is_digits(fraction, 10))
        && skip_digits(power, 1, usize::MAX) == Some("")
}

/// `1.10` has one, `1.0` does not: it prints as it was typed.
fn has_trailing_zero(digits: &str) -> bool {
    digits.split_once('.').is_some_and(|(_, fraction)| {
        fraction.len() > 1 && fraction.ends_with('0') && is_digits(fraction, 10)
    })
}

fn is_base60(body: &str) -> bool {
    let (whole, valid_end) = match body.split_once('.') {
        Some((whole, fraction)) => (whole, fraction.is_empty() || is_digits(fraction, 10)),
        None => (body, !body.starts_with('0')),
    };
    let is_place =
        |place: &str| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    whole.split_once(':').is_some_and(|(first, places)| {
        valid_end && is_digits(first, 10) && places.split(':').all(is_place)
    })
}

fn base60(digits: &str) -> Option<Value> {
    let mut places = digits.split(':');
    if digits.contains('.') {
        let add = |sum: f64, place: &str| Some(sum * 60.0 + place.parse::<f64>().ok()?);
        return places.try_fold(0.0, add).map(Value::Float);
    }
    let add = |sum: i128, place: &str| sum.checked_mul(60)?.checked_add(place.parse().ok()?);
    places.try_fold(0, add).map(Value::Int)
}

fn is_timestamp(text: &str) -> bool {
    let after_date = skip_digits(text, 4, 4)
        .and_then(|rest| skip_digits(rest.strip_prefix('-')?, 1, 2))
        .and_then(|rest| skip_digits(rest.strip_prefix('-')?, 1, 2));
    match after_date {
        Some("") => text.len() == "2024-01-31".len(),
        Some(rest) => skip_time(rest).is_some_and(is_time_zone),
        None => false,
    }
}

fn skip_time(text: &str) -> Option<&str> {
    let after_blanks = || Some(text.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']));
    let rest = skip_digits(text.strip_prefix(['T', 't']).or_else(after_blanks)?, 1, 2)?;
    let rest = skip_digits(rest.strip_prefix(':')?, 2, 2)?;
    let rest = skip_digits(rest.strip_prefix(':')?, 2, 2)?;
    match rest.strip_prefix('.') {
        Some(fraction) => skip_digits(fraction, 0, usize::MAX),
        None => Some(rest),
    }
}

fn is_time_zone(text: &str) -> bool {
    let zone = text.trim_start_matches([' ', '\t']);
    let Some(offset) = zone.strip_prefix(['-', '+']) else {
        return text.is_empty() || zone == "Z";
    };
    let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "00"));
    skip_digits(hours, 1, 2) == Some("") && skip_digits(minutes, 2, 2) == Some("")
}

fn skip_digits(text: &str, least: usize, most: usize) -> Option<&str> {
    let count = text.bytes().take_while(u8::is_ascii_digit).count();
    (least..=most).contains(&count).then(|| &text[count..])
}

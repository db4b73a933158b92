//! `'%5s' % x` and `'{:>5}'.format(x)`.

use super::{Arguments, Heap, Notation, Object, append, repeat};
use crate::error::Result;

/// Rust's formatter takes little more, and no float has more digits than this.
const MAX_PRECISION: usize = 2000;
const MALFORMED: &str = "the format string is malformed";
const TOO_FEW: &str = "the format string needs an argument that was not given";

/// How to write one value; both syntaxes come down to this.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    alternate: bool,
    zero_padded: bool,
    width: usize,
    separator: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

impl Heap {
    pub fn percent_format(&self, mut rest: &str, values: &Object) -> Result<String> {
        let mut unused = match values {
            Object::Tuple(_) => self.items(values)?.into_iter(),
            single => vec![single.clone()].into_iter(),
        };
        let mut out = String::new();
        while let Some((plain, field)) = rest.split_once('%') {
            self.steps(1)?;
            append(&mut out, plain)?;
            rest = field;
            if take(&mut rest, "%").is_some() {
                out.push('%');
                continue;
            }
            let mut named = None;
            if let Some((key, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'))
            {
                named = Some(self.get(values.dict()?, &key.into())?.ok_or(TOO_FEW)?);
                rest = after;
            }
            let spec = percent_spec(&mut rest, &mut unused)?;
            let value = match (named.or_else(|| unused.next()).ok_or(TOO_FEW)?, spec.kind) {
                (value, Some('s')) => Object::Str(self.text(&value)?),
                (value, Some('r')) => self.spell(&value, Notation::Python)?.into(),
                (Object::Float(number), Some('d')) => Object::Int(number as i128),
                (text @ Object::Str(_), Some('c')) => text,
                (value, _) => value.float().map(|_| value)?,
            };
            append(&mut out, &self.formatted(&value, &spec)?)?;
        }
        if unused.len() > 0 && !matches!(values, Object::Dict(_) | Object::List(_)) {
            return Err("the format string has no place for some arguments".into());
        }
        append(&mut out, rest).map(|()| out)
    }

    pub fn brace_format(&self, template: &str, arguments: &Arguments) -> Result<String> {
        self.fill_braces(template, arguments, &mut 0, true)
    }

    fn fill_braces(
        &self,
        mut rest: &str,
        arguments: &Arguments,
        next: &mut usize,
        outer: bool,
    ) -> Result<String> {
        let mut out = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            self.steps(1 + arguments.named.len())?;
            append(&mut out, &rest[..at])?;
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                out.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let mut open = 0;
            let end = rest.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open <= 0
            });
            let end = end.filter(|&end| end > 0).ok_or(MALFORMED)?;
            let (field, spec) = rest[1..end].split_once(':').unwrap_or((&rest[1..end], ""));
            let (path, conversion) = field.split_once('!').unwrap_or((field, ""));
            let value = self.field(path, arguments, next)?;
            let value = match conversion {
                "" => value,
                "s" => Object::Str(self.text(&value)?),
                "r" => self.spell(&value, Notation::Python)?.into(),
                _ => return Err(MALFORMED.into()),
            };
            let spec =
                if outer { self.fill_braces(spec, arguments, next, false)? } else { spec.into() };
            match spec.as_str() {
                "" => append(&mut out, &self.text(&value)?)?,
                spec => append(&mut out, &self.formatted(&value, &brace_spec(spec)?)?)?,
            }
            rest = &rest[end + 1..];
        }
        append(&mut out, rest).map(|()| out)
    }

    /// The value for a field such as ``, `0`, `name` or `0[key].other`.
    fn field(&self, path: &str, arguments: &Arguments, next: &mut usize) -> Result<Object> {
        let mut steps = path.split(['.', '[']);
        let first = steps.next().unwrap_or_default();
        let mut value = match first.parse::<usize>() {
            Ok(index) => arguments.positional.get(index).cloned(),
            Err(_) if first.is_empty() => arguments.positional.get(*next).cloned(),
            Err(_) => {
                Some(arguments.named(first)).filter(|value| !matches!(value, Object::Omitted))
            }
        };
        *next += usize::from(first.is_empty());
        for step in steps.map(|step| step.trim_end_matches(']')) {
            let key = step.parse().map_or_else(|_| step.into(), Object::Int);
            value = self.item(&value.ok_or(TOO_FEW)?, &key)?;
        }
        value.ok_or_else(|| TOO_FEW.into())
    }

    fn formatted(&self, value: &Object, spec: &Spec) -> Result<String> {
        let (prefix, body) = match (value, spec.kind) {
            (Object::Str(text), None | Some('s' | 'r' | 'c')) => {
                self.scan(value)?;
                (String::new(), text.chars().take(spec.precision.unwrap_or(usize::MAX)).collect())
            }
            _ => number(value, spec)?,
        };
        let align = spec.align.unwrap_or(match value {
            Object::Str(_) => '<',
            _ if spec.zero_padded => '=',
            _ => '>',
        });
        let fill = spec.fill.unwrap_or(if spec.zero_padded { '0' } else { ' ' }).to_string();
        let missing = spec.width.saturating_sub(prefix.len() + body.chars().count());
        let [before, between, after] = match align {
            '<' => [0, 0, missing],
            '^' => [missing / 2, 0, missing - missing / 2],
            '=' => [0, missing, 0],
            _ => [missing, 0, 0],
        };
        Ok([repeat(&fill, before)?, prefix, repeat(&fill, between)?, body, repeat(&fill, after)?]
            .concat())
    }
}

/// Takes the first character off `rest` if it is one of `choices`.
fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|&c| choices.contains(c))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take_number(rest: &mut &str) -> usize {
    let digits = std::iter::from_fn(|| take(rest, "0123456789")?.to_digit(10));
    digits.fold(0, |number: usize, digit| number.saturating_mul(10).saturating_add(digit as usize))
}

fn percent_spec(rest: &mut &str, values: &mut dyn Iterator<Item = Object>) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take(rest, "-+ #0")).collect();
    let mut size = |rest: &mut &str| match take(rest, "*") {
        Some(_) => values.next().ok_or(TOO_FEW)?.count(),
        None => Ok(take_number(rest)),
    };
    let width = size(rest)?;
    let precision = take(rest, ".").map(|_| size(rest)).transpose()?;
    let kind = take(rest, "srcdiuoxXeEfFgG").ok_or(MALFORMED)?;
    let zero_padded = flags.contains('0') && !flags.contains('-') && !"src".contains(kind);
    Ok(Spec {
        align: (!zero_padded).then_some(if flags.contains('-') { '<' } else { '>' }),
        sign: ['+', ' '].into_iter().find(|&sign| flags.contains(sign)),
        alternate: flags.contains('#'),
        zero_padded,
        width,
        precision,
        kind: Some(if "iu".contains(kind) { 'd' } else { kind }),
        ..Spec::default()
    })
}

fn brace_spec(mut text: &str) -> Result<Spec> {
    let has_fill = text.chars().nth(1).is_some_and(|second| "<>^=".contains(second));
    let (whole, rest) = (text, &mut text);
    let spec = Spec {
        fill: take(rest, if has_fill { whole } else { "" }),
        align: take(rest, "<>^="),
        sign: take(rest, "+- ").filter(|&sign| sign != '-'),
        alternate: take(rest, "#").is_some(),
        zero_padded: take(rest, "0").is_some(),
        width: take_number(rest),
        separator: take(rest, ",_"),
        precision: take(rest, ".").map(|_| take_number(rest)),
        kind: take(rest, "scdboxXeEfFgG%"),
    };
    if rest.is_empty() { Ok(spec) } else { Err(MALFORMED.into()) }
}

/// A number's sign and radix mark, and its digits.
fn number(value: &Object, spec: &Spec) -> Result<(String, String)> {
    let precision = spec.precision.unwrap_or(6);
    if precision > MAX_PRECISION {
        return Err(format!("a number cannot have more than {MAX_PRECISION} decimals"));
    }
    let signed = value.float()?;
    let (size, whole) = (signed.abs(), || value.int().map(i128::unsigned_abs));
    let kind = spec.kind.map(|kind| kind.to_ascii_lowercase());
    let (mark, mut digits) = match kind {
        Some('s') => return Err(value.mismatch("a string")),
        Some('c') => {
            let character = u32::try_from(value.int()?).ok().and_then(char::from_u32);
            ("", character.ok_or("no character has this number")?.into())
        }
        Some('d') => ("", format!("{:01$}", whole()?, spec.precision.unwrap_or(0))),
        Some('x') => ("0x", format!("{:x}", whole()?)),
        Some('o') => ("0o", format!("{:o}", whole()?)),
        Some('b') => ("0b", format!("{:b}", whole()?)),
        _ if !size.is_finite() => ("", size.to_string().to_lowercase()),
        Some('f') => ("", format!("{size:.precision$}")),
        Some('%') => ("", format!("{:.precision$}%", size * 100.0)),
        Some('e') => {
            let (mantissa, exponent) = scientific(size, precision);
            ("", format!("{mantissa}e{exponent:+03}"))
        }
        None if value.as_int().is_some() => ("", whole()?.to_string()),
        None if spec.precision.is_none() => ("", brine_value::Value::Float(size).to_string()),
        _ => ("", general(size, precision.max(1), kind.is_none())),
    };
    if let Some(separator) = spec.separator {
        let mut end = digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len());
        while end > 3 {
            end -= 3;
            digits.insert(end, separator);
        }
    }
    let mut prefix =
        String::from_iter(if signed.is_sign_negative() { Some('-') } else { spec.sign });
    prefix += if spec.alternate { mark } else { "" };
    if kind != spec.kind {
        return Ok((prefix.to_uppercase(), digits.to_uppercase()));
    }
    Ok((prefix, digits))
}

fn scientific(size: f64, decimals: usize) -> (String, i32) {
    let text = format!("{size:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.into(), exponent.parse().unwrap_or(0))
}

/// `%g`: so many significant digits, without trailing zeros.
fn general(size: f64, significant: usize, keep_point: bool) -> String {
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let (mantissa, exponent) = scientific(size, significant - 1);
    if exponent < -4 || exponent >= significant as i32 - i32::from(keep_point) {
        return format!("{}e{exponent:+03}", trimmed(&mantissa));
    }
    let digits = trimmed(&format!("{size:.*}", (significant as i32 - 1 - exponent) as usize));
    if keep_point && !digits.contains('.') { digits + ".0" } else { digits }
}

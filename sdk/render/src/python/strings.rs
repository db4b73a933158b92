//! The methods of strings.

use super::{Arguments, Heap, Object, append, repeat};
use crate::error::Result;

pub(super) const STRING_METHODS: &str = "split format startswith endswith replace join strip lower \
    upper capitalize casefold center count encode find index isalnum isalpha isascii isdecimal \
    isdigit islower isnumeric isspace isupper ljust lstrip partition removeprefix removesuffix \
    rfind rindex rjust rpartition rsplit rstrip splitlines swapcase title zfill";

impl Heap {
    pub fn string_method(&self, text: &str, name: &str, arguments: &Arguments) -> Result<Object> {
        let all = |test: fn(char) -> bool| Object::Bool(!text.is_empty() && text.chars().all(test));
        Ok(match name {
            "lower" | "casefold" => text.to_lowercase().into(),
            "upper" => text.to_uppercase().into(),
            "capitalize" => recase(text, |previous, _| previous.is_none()),
            "title" => recase(text, |previous, _| !previous.is_some_and(is_cased)),
            "swapcase" => recase(text, |_, c| c.is_lowercase()),
            "isalnum" => all(char::is_alphanumeric),
            "isalpha" => all(char::is_alphabetic),
            "isdecimal" | "isdigit" | "isnumeric" => all(char::is_numeric),
            "isspace" => all(char::is_whitespace),
            "isascii" => text.is_ascii().into(),
            "islower" => (text.contains(is_cased) && !text.contains(char::is_uppercase)).into(),
            "isupper" => (text.contains(is_cased) && !text.contains(char::is_lowercase)).into(),
            "encode" => Object::Bytes(text.as_bytes().into()),
            "format" => self.brace_format(text, arguments)?.into(),
            "removeprefix" => text.strip_prefix(arguments.one()?.str()?).unwrap_or(text).into(),
            "removesuffix" => text.strip_suffix(arguments.one()?.str()?).unwrap_or(text).into(),
            "strip" | "lstrip" | "rstrip" => self.strip(text, name, arguments)?.into(),
            "center" | "ljust" | "rjust" | "zfill" => pad(text, name, arguments)?.into(),
            "split" | "rsplit" => self.split(text, name == "rsplit", arguments)?,
            "splitlines" => {
                let [keep_ends] = arguments.bind(["keepends"])?;
                self.list(self.collect(
                    &mut brine_value::split_lines(text, keep_ends.truth()?).map(Object::from),
                )?)?
            }
            "partition" | "rpartition" => {
                let separator = arguments.one()?;
                let separator = separator.str()?;
                let around = |(before, after)| [before, separator, after];
                let parts = match name {
                    "partition" => text.split_once(separator).map_or([text, "", ""], around),
                    _ => text.rsplit_once(separator).map_or(["", "", text], around),
                };
                self.tuple(self.collect(&mut parts.into_iter().map(Object::from))?)?
            }
            "replace" => {
                let [old, new, count] = arguments.bind(["old", "new", "count"])?;
                replace(text, old.str()?, new.str()?, &count)?.into()
            }
            "join" => {
                let mut joined = String::new();
                for (index, item) in self.items(&arguments.one()?)?.iter().enumerate() {
                    append(&mut joined, if index > 0 { text } else { "" })?;
                    append(&mut joined, item.str()?)?;
                }
                joined.into()
            }
            _ => self.search(text, name, arguments)?,
        })
    }

    fn strip<'a>(&self, text: &'a str, name: &str, arguments: &Arguments) -> Result<&'a str> {
        let [set] = arguments.bind(["chars"])?;
        let set = set.given().map(Object::str).transpose()?;
        self.visit((text.len() / 16).saturating_mul(set.map_or(0, str::len) / 16))?;
        let strips = |c: char| set.map_or(c.is_whitespace(), |set| set.contains(c));
        let text = if name == "rstrip" { text } else { text.trim_start_matches(strips) };
        Ok(if name == "lstrip" { text } else { text.trim_end_matches(strips) })
    }

    fn split(&self, text: &str, from_end: bool, arguments: &Arguments) -> Result<Object> {
        let [separator, limit] = arguments.bind(["sep", "maxsplit"])?;
        let (separator, limit) =
            (separator.given().map(Object::str).transpose()?, at_most(&limit)?);
        if separator == Some("") {
            return Err("the separator is empty".into());
        }
        let (mut parts, mut rest) = (Vec::new(), text);
        loop {
            if separator.is_none() {
                rest = if from_end { rest.trim_end() } else { rest.trim_start() };
            }
            let cut = match (separator, from_end) {
                _ if parts.len() == limit => None,
                (Some(separator), false) => rest.split_once(separator),
                (Some(separator), true) => rest.rsplit_once(separator),
                (None, false) => rest.split_once(char::is_whitespace),
                (None, true) => rest.rsplit_once(char::is_whitespace),
            };
            let Some((before, after)) = cut else { break };
            self.push(&mut parts, if from_end { after } else { before }.into())?;
            rest = if from_end { before } else { after };
        }
        if separator.is_some() || !rest.is_empty() {
            self.push(&mut parts, rest.into())?;
        }
        if from_end {
            parts.reverse();
        }
        self.list(parts)
    }

    /// The methods that look for something, between an optional start and end.
    fn search(&self, whole: &str, name: &str, arguments: &Arguments) -> Result<Object> {
        let [wanted, start, end] = arguments.bind(["sub", "start", "end"])?;
        let (mut text, mut skipped) = (whole, 0);
        let window;
        if start.given().or(end.given()).is_some() {
            let (whole, open) = (Object::from(whole), &Object::None);
            window = self.slice(&whole, [&start, &end, open])?;
            text = window.str()?;
            skipped = whole.len()? - self.slice(&whole, [&start, open, open])?.len()?;
        }
        let found = match name {
            "startswith" | "endswith" => {
                let choices =
                    if let Object::Tuple(_) = wanted { self.items(&wanted)? } else { vec![wanted] };
                let mut any = false;
                for choice in &choices {
                    self.scan(choice)?;
                    let choice = choice.str()?;
                    any |= if name == "endswith" {
                        text.ends_with(choice)
                    } else {
                        text.starts_with(choice)
                    };
                }
                return Ok(any.into());
            }
            "count" => return Ok(text.matches(wanted.str()?).count().into()),
            "find" | "index" => text.find(wanted.str()?),
            _ => text.rfind(wanted.str()?),
        };
        match found {
            Some(at) => Ok((skipped + text[..at].chars().count()).into()),
            None if name.ends_with("find") => Ok(Object::Int(-1)),
            None => Err("the string does not hold what is looked for".into()),
        }
    }
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

/// Raises the characters that `raises` picks, given the one before, and lowers the others.
pub(crate) fn recase(text: &str, raises: fn(Option<char>, char) -> bool) -> Object {
    let (mut out, mut previous) = (String::new(), None);
    for c in text.chars() {
        if raises(previous.replace(c), c) {
            out.extend(c.to_uppercase())
        } else {
            out.extend(c.to_lowercase())
        }
    }
    out.into()
}

fn pad(text: &str, name: &str, arguments: &Arguments) -> Result<String> {
    let [width, fill] = arguments.bind(["width", "fillchar"])?;
    let (width, fill) = (width.count()?, fill.or(if name == "zfill" { "0" } else { " " }));
    let missing = width.saturating_sub(text.chars().count());
    let before = match name {
        "ljust" => 0,
        "center" => missing / 2 + (missing & width & 1),
        _ => missing,
    };
    let (sign, text) = text.split_at(usize::from(name == "zfill" && text.starts_with(['-', '+'])));
    Ok([sign, &repeat(fill.str()?, before)?, text, &repeat(fill.str()?, missing - before)?]
        .concat())
}

/// A limit on splits or replacements, where a negative one is none.
fn at_most(limit: &Object) -> Result<usize> {
    Ok(usize::try_from(limit.given().map_or(Ok(-1), Object::int)?).unwrap_or(usize::MAX))
}

pub(crate) fn replace(text: &str, old: &str, new: &str, limit: &Object) -> Result<String> {
    let (mut out, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(old).take(at_most(limit)?) {
        append(&mut out, &text[copied..at])?;
        append(&mut out, new)?;
        copied = at + old.len();
    }
    append(&mut out, &text[copied..]).map(|()| out)
}

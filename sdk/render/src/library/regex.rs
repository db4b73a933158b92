//! Salt's regular expression filters.

use std::collections::BTreeMap;
use std::rc::Rc;

use brine_target::{Regex, python_regex};

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object, append};

/// What compiling a pattern counts as.
const STEPS_PER_COMPILE: usize = 500;
/// A compiled pattern can take megabytes.
const MAX_KEPT: usize = 16;
const STEPS_PER_SEARCH: usize = 10;
// The library's own messages quote the pattern, which may be data.
const INVALID: &str = "the regular expression is invalid";
const TOO_SLOW: &str = "the regular expression takes too many steps";

/// Patterns that were compiled lately.
#[derive(Default)]
pub(crate) struct Patterns(BTreeMap<String, Rc<Regex>>);

impl Patterns {
    fn keep(&mut self, pattern: String, regex: Rc<Regex>) {
        if self.0.len() == MAX_KEPT {
            self.0.pop_last();
        }
        self.0.insert(pattern, regex);
    }
}

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    Ok(Some(match name {
        "regex_search" | "regex_match" => {
            match search(this, value, arguments, name == "regex_match")? {
                Some(groups) => this.heap.tuple(groups)?,
                None => Object::None,
            }
        }
        "regex_replace" => replace(this, value.str()?, arguments)?.into(),
        "check_whitelist_blacklist" => {
            let [allowed, barred] = arguments.bind(["whitelist", "blacklist"])?;
            let is_allowed = !allowed.truth()? || is_listed(this, value.str()?, &allowed)?;
            (is_allowed && !(barred.truth()? && is_listed(this, value.str()?, &barred)?)).into()
        }
        "regex_escape" => {
            let is_special = |c: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
            let escaped = value
                .str()?
                .chars()
                .flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c]));
            escaped.collect::<String>().into()
        }
        _ => return Ok(None),
    }))
}

/// Whether one of `patterns` covers `text`, as a glob or as a regular expression.
fn is_listed(this: &mut Evaluator, text: &str, patterns: &Object) -> Result<bool> {
    let patterns =
        if patterns.str().is_ok() { vec![patterns.clone()] } else { this.heap.items(patterns)? };
    for pattern in patterns {
        let pattern = pattern.str()?;
        this.heap.visit(pattern.len().saturating_mul(text.len()) / 16)?;
        let whole = format!(r"\A(?:{pattern})\Z").into();
        let found = match compile(this, &whole, &Object::None, &Object::None) {
            Ok(regex) => regex.is_match(text).map_err(|_| TOO_SLOW)?,
            Err(error) if error == INVALID => false,
            Err(error) => return Err(error),
        };
        if found || brine_value::glob::matches(pattern, text) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn compile(
    this: &mut Evaluator,
    pattern: &Object,
    ignore_case: &Object,
    multiline: &Object,
) -> Result<Rc<Regex>> {
    let flag = |wanted: &Object, flag| wanted.truth().map(|wanted| if wanted { flag } else { "" });
    let pattern = [flag(ignore_case, "(?i)")?, flag(multiline, "(?m)")?, pattern.str()?].concat();
    this.heap.steps(STEPS_PER_SEARCH)?;
    this.host.check_time()?;
    if let Some(regex) = this.patterns.0.get(&pattern) {
        return Ok(regex.clone());
    }
    this.heap.steps(STEPS_PER_COMPILE + 10 * pattern.len())?;
    let regex = Rc::new(python_regex(&pattern).map_err(|_| INVALID)?);
    this.patterns.keep(pattern, regex.clone());
    Ok(regex)
}

/// The groups of the first match, or the whole match if the pattern has none.
pub(super) fn search(
    this: &mut Evaluator,
    text: &Object,
    arguments: &Arguments,
    at_start: bool,
) -> Result<Option<Vec<Object>>> {
    let [pattern, ignore_case, multiline] = arguments.bind(["rgx", "ignorecase", "multiline"])?;
    let regex = compile(this, &pattern, &ignore_case, &multiline)?;
    let found = regex.captures(text.str()?).map_err(|_| TOO_SLOW)?;
    let Some(groups) =
        found.filter(|groups| !at_start || groups.get(0).is_some_and(|whole| whole.start() == 0))
    else {
        return Ok(None);
    };
    let wanted = groups.iter().skip(usize::from(groups.len() > 1));
    this.heap
        .collect(&mut wanted.map(|group| group.map_or(Object::None, |group| group.as_str().into())))
        .map(Some)
}

fn replace(this: &mut Evaluator, text: &str, arguments: &Arguments) -> Result<String> {
    let [pattern, replacement, ignore_case, multiline] =
        arguments.bind(["rgx", "val", "ignorecase", "multiline"])?;
    let regex = compile(this, &pattern, &ignore_case, &multiline)?;
    let pieces = pieces(replacement.str()?, &regex)?;
    let (mut out, mut copied, mut from) = (String::new(), 0, 0);
    // Not the library's iterator: Python also replaces an empty match right after another match.
    while from <= text.len()
        && let Some(groups) = regex.captures_from_pos(text, from).map_err(|_| TOO_SLOW)?
        && let Some(whole) = groups.get(0)
    {
        this.heap.steps(1 + pieces.len())?;
        this.host.check_time()?;
        append(&mut out, &text[copied..whole.start()])?;
        for piece in &pieces {
            match piece {
                Piece::Text(text) => append(&mut out, text)?,
                Piece::Group(index) => {
                    append(&mut out, groups.get(*index).map_or("", |group| group.as_str()))?
                }
            }
        }
        copied = whole.end();
        let next_char = text[copied..].chars().next().map_or(1, char::len_utf8);
        from = copied + if whole.start() == copied { next_char } else { 0 };
    }
    append(&mut out, &text[copied..]).map(|()| out)
}

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

/// Reads a replacement, with its `\1`, `\g<name>` and `\n`.
fn pieces<'a>(mut rest: &'a str, regex: &Regex) -> Result<Vec<Piece<'a>>> {
    let group = |name: &str| {
        let index = name
            .parse()
            .ok()
            .or_else(|| regex.capture_names().position(|known| known == Some(name)));
        let index = index.filter(|&index| index < regex.captures_len());
        index.map(Piece::Group).ok_or("the replacement names a group that the pattern lacks")
    };
    let mut pieces = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let digits = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let (piece, length) = match escape.bytes().next() {
            Some(b'n') => (Piece::Text("\n"), 1),
            Some(b'r') => (Piece::Text("\r"), 1),
            Some(b't') => (Piece::Text("\t"), 1),
            Some(b'\\') => (Piece::Text("\\"), 1),
            _ if digits > 0 => (group(&escape[..digits])?, digits),
            _ => match escape.strip_prefix("g<").and_then(|rest| rest.split_once('>')) {
                Some((name, _)) => (group(name)?, name.len() + 3),
                None if escape.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                    return Err("the replacement holds an unknown escape".into());
                }
                None => (Piece::Text("\\"), 0),
            },
        };
        pieces.extend([Piece::Text(plain), piece]);
        rest = &escape[length..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_compiled_patterns_are_kept() {
        let (mut patterns, regex) = (Patterns::default(), Rc::new(python_regex("a").unwrap()));
        (0..20).for_each(|number| patterns.keep(number.to_string(), regex.clone()));
        assert_eq!(patterns.0.len(), 16);
    }
}

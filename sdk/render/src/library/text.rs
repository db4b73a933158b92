//! Filters for text.

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Heap, Object, append, recase, repeat, replace};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let heap = &this.heap;
    let text = || heap.text(value);
    Ok(Some(match name {
        "string" | "safe" | "load_text" => Object::Str(text()?),
        "skip" => "".into(),
        "lower" | "upper" | "capitalize" => heap.string_method(&text()?, name, arguments)?,
        "trim" => heap.string_method(&text()?, "strip", arguments)?,
        "title" => recase(&text()?, |previous, _| {
            previous.is_none_or(|c| c.is_whitespace() || "-({[<".contains(c))
        }),
        "center" => {
            let [width] = arguments.bind(["width"])?;
            heap.string_method(&text()?, name, &vec![width.or(80)].into())?
        }
        "replace" => {
            let [old, new, count] = arguments.bind(["old", "new", "count"])?;
            replace(&text()?, &heap.text(&old)?, &heap.text(&new)?, &count)?.into()
        }
        "format" => {
            let values = match arguments.named.is_empty() {
                true => heap.tuple(arguments.positional.clone())?,
                false => Object::Dict(heap.new_dict(arguments)?),
            };
            heap.percent_format(&text()?, &values)?.into()
        }
        "indent" => indent(value.str()?, arguments)?.into(),
        "truncate" => truncate(value.str()?, arguments)?.into(),
        "wordwrap" => wordwrap(value.str()?, arguments)?.into(),
        "wordcount" => {
            let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
            text()?.split(is_gap).filter(|word| !word.is_empty()).count().into()
        }
        "escape" | "e" | "forceescape" => {
            let entities =
                [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("'", "&#39;"), ("\"", "&#34;")];
            replace_each(&text()?, &entities)?.into()
        }
        "to_snake_case" => snake_case(value.str()?).into(),
        "to_camelcase" => {
            let [starts_upper] = arguments.bind(["uppercamel"])?;
            let (first, rest) = value.str()?.split_once('_').unwrap_or((value.str()?, ""));
            let (first, rest) =
                if starts_upper.truth()? { ("", value.str()?) } else { (first, rest) };
            let words = recase(rest, |previous, _| previous.is_none_or(|c| c == '_'));
            [first, &words.str()?.replace('_', "")].concat().into()
        }
        "urlencode" => urlencode(heap, value)?.into(),
        "quote" => shell_quote(value.str()?).into(),
        "contains_whitespace" => value.str()?.contains(char::is_whitespace).into(),
        "path_join" => {
            join_paths(&[std::slice::from_ref(value), &arguments.positional].concat())?.into()
        }
        "method_call" => {
            let mut arguments = arguments.clone();
            let method = arguments.shift();
            match value.has_method(method.str()?) {
                true => heap.method(value, method.str()?, &arguments)?,
                false => Object::None,
            }
        }
        _ => return Ok(None),
    }))
}

pub(super) fn replace_each(text: &str, pairs: &[(&str, &str)]) -> Result<String> {
    pairs
        .iter()
        .try_fold(text.to_owned(), |text, (old, new)| replace(&text, old, new, &Object::None))
}

fn indent(text: &str, arguments: &Arguments) -> Result<String> {
    let [width, first, blank] = arguments.bind(["width", "first", "blank"])?;
    let margin = match width.or(4) {
        Object::Str(margin) => margin.to_string(),
        width => repeat(" ", width.count()?)?,
    };
    let mut out = String::new();
    for (index, line) in brine_value::split_lines(&format!("{text}\n"), false).enumerate() {
        let is_indented =
            if index == 0 { first.truth()? } else { !line.is_empty() || blank.truth()? };
        out += if index > 0 { "\n" } else { "" };
        append(&mut out, if is_indented { &margin } else { "" })?;
        append(&mut out, line)?;
    }
    Ok(out)
}

fn truncate(text: &str, arguments: &Arguments) -> Result<String> {
    let [length, cuts_words, end, leeway] =
        arguments.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.or(255).count()?, end.or("..."));
    if text.chars().count() <= length.saturating_add(leeway.or(5).count()?) {
        return Ok(text.to_owned());
    }
    let start: String = text.chars().take(length.saturating_sub(end.len()?)).collect();
    let whole_words = start.rsplit_once(' ').map_or(&*start, |(before, _)| before);
    Ok([if cuts_words.truth()? { &start } else { whole_words }, end.str()?].concat())
}

fn wordwrap(text: &str, arguments: &Arguments) -> Result<String> {
    let [width, cuts_words, separator, at_hyphens] =
        arguments.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (width, separator) =
        (width.or(79).count()?.max(1), separator.given().map_or(Ok("\n"), Object::str)?);
    let (cuts_words, at_hyphens) = (cuts_words.or(true).truth()?, at_hyphens.or(true).truth()?);
    let mut out = String::new();
    for (index, line) in brine_value::split_lines(text, false).enumerate() {
        append(&mut out, if index > 0 { separator } else { "" })?;
        let mut rest = line.trim_end();
        while let Some(end) = first_line_end(rest, width, cuts_words, at_hyphens) {
            append(&mut out, rest[..end].trim_end())?;
            append(&mut out, separator)?;
            rest = rest[end..].trim_start();
        }
        append(&mut out, rest)?;
    }
    Ok(out)
}

/// Where to break `text`, unless it fits or cannot be broken.
fn first_line_end(text: &str, width: usize, cuts_words: bool, at_hyphens: bool) -> Option<usize> {
    let (limit, _) = text.char_indices().nth(width)?;
    let is_break = |&at: &usize| {
        let (before, after) = text.split_at(at);
        let follows_hyphen =
            before.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphabetic));
        before.ends_with(' ') != after.starts_with(' ')
            || (at_hyphens && follows_hyphen && after.starts_with(char::is_alphabetic))
    };
    let last = text[..limit]
        .char_indices()
        .map(|(at, _)| at)
        .skip(1)
        .chain([limit])
        .filter(is_break)
        .last();
    let word = text[last.unwrap_or(0)..].chars().take_while(|&c| c != ' ');
    match last {
        _ if cuts_words && word.take(width.saturating_add(1)).count() > width => Some(limit),
        None => text[limit..].find(' ').map(|at| limit + at),
        last => last,
    }
}

fn urlencode(heap: &Heap, value: &Object) -> Result<String> {
    let mut out = String::new();
    let mut write = |before: &str, value: &Object, in_query: bool| {
        out += before;
        heap.text(value)?.bytes().try_for_each(|byte| match byte {
            b' ' if in_query => append(&mut out, "+"),
            b'/' if !in_query => append(&mut out, "/"),
            _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => {
                append(&mut out, &char::from(byte).to_string())
            }
            _ => append(&mut out, &format!("%{byte:02X}")),
        })
    };
    if let Object::Dict(_) | Object::List(_) | Object::Tuple(_) = value {
        let query = heap.new_dict(&vec![value.clone()].into())?;
        for (index, (key, value)) in heap.entries(&query)?.iter().enumerate() {
            write(if index > 0 { "&" } else { "" }, key, true)?;
            write("=", value, true)?;
        }
    } else {
        write("", value, false)?;
    }
    Ok(out)
}

fn snake_case(text: &str) -> String {
    let (letters, mut snake) = (Vec::from_iter(text.chars()), String::new());
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(|c| c.is_lowercase());
        if at > 0 && letter.is_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

fn shell_quote(text: &str) -> String {
    if !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c))
    {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

/// Joins with single slashes. Unlike in Python, a later part that starts with `/` still appends.
fn join_paths(parts: &[Object]) -> Result<String> {
    let mut path = String::new();
    for part in parts {
        let part = part.str()?;
        if !path.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        let part = if path.is_empty() { part } else { part.trim_matches('/') };
        append(&mut path, part)?;
    }
    Ok(path)
}

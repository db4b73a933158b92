//! Functions that make text.

use brine_yaml::Style;

use crate::error::Result;
use crate::eval::Evaluator;
use crate::library::chance::Dice;
use crate::library::encoding::yaml_layout;
use crate::python::{Arguments, Json, Notation, Object, repeat};

pub(super) fn serialize(
    this: &mut Evaluator,
    _: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [format, data, flow_style, indent, width, sort_keys, allow_unicode, ensure_ascii] =
        arguments.bind([
            "serializer",
            "obj",
            "default_flow_style",
            "indent",
            "width",
            "sort_keys",
            "allow_unicode",
            "ensure_ascii",
        ])?;
    let indent = indent.given().map(Object::count).transpose()?;
    match format.str()? {
        "json" => {
            let json =
                Json { sort_keys: sort_keys.truth()?, indent, ensure_ascii: ensure_ascii.truth()? };
            Ok(this.heap.spell(&data, Notation::Json(json))?.into())
        }
        "yaml" => {
            let style = Style {
                layout: yaml_layout(&flow_style.or(Object::None))?,
                indent: indent.unwrap_or(2),
                width: width.or(80).count()?,
                sort_keys: sort_keys.or(true).truth()?,
                allow_unicode: allow_unicode.truth()?,
            };
            let text = brine_yaml::dump(&this.heap.export(&data)?, &style);
            Ok(text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
        }
        _ => Err(FORMATS.into()),
    }
}

const FORMATS: &str = "the serializer must be yaml or json";

pub(super) fn deserialize(
    this: &mut Evaluator,
    _: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [format, text] = arguments.bind(["serializer", "stream_or_string"])?;
    let format @ ("yaml" | "json") = format.str()? else { return Err(FORMATS.into()) };
    Ok(this
        .filter(&format!("load_{format}"), &text, &Arguments::default())?
        .unwrap_or(Object::None))
}

/// A comment in a box. Its default words are Salt's, so that files which have it do not change.
pub(super) fn banner(
    this: &mut Evaluator,
    _: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    const TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
    const TEXT: &str = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning.";
    let [width, mark, border, start, end, title, text, newline] = arguments.bind([
        "width",
        "commentchar",
        "borderchar",
        "blockstart",
        "blockend",
        "title",
        "text",
        "newline",
    ])?;
    let (width, mark, border) = (width.or(72).count()?, mark.or("#"), border.or("#"));
    let (mark, border) = (mark.str()?, border.str()?.chars().take(1).collect::<String>());
    let (left, right) = (mark.trim_end(), mark.trim());
    let inside = width
        .checked_sub(left.len() + right.len() + 2)
        .filter(|inside| *inside > 0)
        .ok_or("the width is too small")?;
    let rule = format!("{mark}{}{right}", repeat(&border, inside + 2)?);
    let gap = format!("{mark}{}{mark}", repeat(" ", width.saturating_sub(2 * mark.len()))?);

    let mut lines = Vec::from_iter(start.given().cloned());
    lines.push(rule.clone().into());
    for (words, default, alignment) in [(title, TITLE, "center"), (text, TEXT, "ljust")] {
        lines.push(gap.clone().into());
        let words = words.given().map_or(Ok(default), Object::str)?.replace('\n', " ");
        let wrapped = this.filter("wordwrap", &words.into(), &vec![inside.into()].into())?;
        for line in wrapped.unwrap_or("".into()).str()?.lines() {
            let line = this.heap.method(&line.into(), alignment, &vec![inside.into()].into())?;
            this.heap.push(&mut lines, format!("{left} {} {right}", line.str()?).into())?;
        }
    }
    lines.extend(
        [rule.into()]
            .into_iter()
            .chain(end.given().cloned())
            .chain(newline.truth()?.then(|| "".into())),
    );
    this.heap.method(&"\n".into(), "join", &vec![this.heap.list(lines)?].into())
}

pub(super) fn random_text(
    this: &mut Evaluator,
    _: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [length, given, lower, upper, digits, punctuation] =
        arguments.bind(["length", "chars", "lowercase", "uppercase", "digits", "punctuation"])?;
    let mut alphabet: Vec<char> = given.given().map_or(Ok(""), Object::str)?.chars().collect();
    let classes = [
        char::is_ascii_lowercase,
        char::is_ascii_uppercase,
        char::is_ascii_digit,
        char::is_ascii_punctuation,
    ];
    for (wanted, class) in [lower, upper, digits, punctuation].into_iter().zip(classes) {
        if given.given().is_none() && wanted.or(true).truth()? {
            alphabet.extend(('!'..='~').filter(class));
        }
    }
    let (length, mut dice) = (length.or(20).count()?, Dice::new(this, &Object::None)?);
    this.heap.steps(length)?;
    let picks = (0..length).map(|_| alphabet.get(dice.below(alphabet.len() as u128) as usize));
    Ok(picks.collect::<Option<String>>().ok_or("there are no characters to choose from")?.into())
}

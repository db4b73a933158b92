//! A host as an inventory writes it: `leaf[01:20].example.net:2222`.

use std::net::Ipv6Addr;

use crate::{MAX_DEVICES, too_many_devices};

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_BYTES: usize = 512;

/// The names that it stands for, and their port.
pub fn expand(pattern: &str) -> Result<(Vec<String>, Option<u16>), String> {
    if pattern.contains('=') {
        return Err(
            "expected a host's name first; variables of a group go under [GROUP:vars]".into()
        );
    }
    if pattern.len() > MAX_BYTES || pattern.contains(|c| ";#{}\"'“”‘’".contains(c)) {
        return Err("this is no host's name; write one host on each line, without Jinja".into());
    }
    if pattern.parse::<Ipv6Addr>().is_ok() {
        return Ok((vec![pattern.to_owned()], None));
    }
    let (mut rest, port) = match pattern.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') && host.rfind('[') <= host.rfind(']') => {
            let port = port.parse().map_err(|_| format!("expected a port after `{host}:`"))?;
            (host, Some(port))
        }
        _ => (pattern, None),
    };
    let bare = rest.trim_start_matches('[').trim_end_matches(']');
    if bare.parse::<Ipv6Addr>().is_ok() {
        return Ok((vec![bare.to_owned()], port));
    }
    let mut names = vec![String::new()];
    while let Some((before, after)) = rest.split_once('[') {
        let (range, after) = after.split_once(']').ok_or("a range lacks its `]`")?;
        let items = items(range, MAX_DEVICES / names.len())?;
        let longer = |name| items.iter().map(move |item| format!("{name}{before}{item}"));
        (names, rest) = (names.iter().flat_map(longer).collect(), after);
    }
    if rest.contains(']') {
        return Err("a `]` lacks its `[`".into());
    }
    Ok((names.into_iter().map(|name| name + rest).collect(), port))
}

/// Both ends are part of a range, and a leading zero fixes the width.
fn items(range: &str, most: usize) -> Result<Vec<String>, String> {
    let malformed = || format!("[{range}] is no range such as [1:20], [01:20:2] or [a:f]");
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, "1"),
        [first, last, step] => (first, last, step),
        _ => return Err(malformed()),
    };
    let first = if first.is_empty() { "0" } else { first };
    let step = step.parse::<usize>().ok().filter(|step| *step > 0).ok_or_else(malformed)?;
    let letter = |end: &str| LETTERS.find(end).filter(|_| end.len() == 1);
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    let items: Vec<_> = match (letter(first).zip(letter(last)), first.parse::<u64>(), last.parse())
    {
        (Some((from, to)), ..) => {
            (from..=to).step_by(step).map(|at| LETTERS[at..=at].into()).collect()
        }
        (_, Ok(from), Ok(to)) if width == 0 || width == last.len() => (from..=to)
            .step_by(step)
            .take(most + 1)
            .map(|number| format!("{number:0width$}"))
            .collect(),
        _ => return Err(malformed()),
    };
    match items.len() {
        0 => Err(format!("the range [{range}] ends before it begins")),
        count if count > most => Err(too_many_devices()),
        _ => Ok(items),
    }
}

//! Guessing what a mistyped name was meant to be.

/// The name that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 128;
    if typed.len() > LONGEST_COMPARED {
        return None;
    }
    let tolerated = (typed.len() / 3).max(1);
    let close = names.into_iter().filter(|name| name.len().abs_diff(typed.len()) <= tolerated);
    let (distance, name) = close.map(|name| (strsim::osa_distance(typed, name), name)).min()?;
    (distance <= tolerated).then_some(name)
}

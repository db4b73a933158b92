//! When a job runs.

use brine_sdk::{Result, ensure, random};

/// What `random` picks from, for each field. Every month has those days.
const RANGES: [(u64, u64); 5] = [(0, 59), (0, 23), (1, 28), (1, 12), (0, 6)];

/// The schedule as a crontab has it. A field that is `random`, or a range to pick from such as
/// `10:20`, keeps what was picked for `old`.
pub fn settle(fields: [&str; 5], special: Option<&str>, old: Option<&str>) -> Result<String> {
    let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
    if let Some(special) = special {
        ensure!(special.starts_with('@') && is_word(special), "special is a word such as @daily");
        return Ok(special.to_owned());
    }
    let mut old = old.filter(|old| !old.starts_with('@')).unwrap_or_default().split(' ');
    let mut settled = Vec::new();
    for (field, whole) in fields.into_iter().zip(RANGES) {
        let (field, old) =
            (field.trim().to_lowercase(), old.next().and_then(|old| old.parse().ok()));
        ensure!(is_word(&field), "{field:?} cannot be a field of a schedule");
        let bounds =
            field.split_once(':').and_then(|(low, high)| low.parse().ok().zip(high.parse().ok()));
        settled.push(match bounds.or((field == "random").then_some(whole)) {
            None => field,
            Some((low, high)) => {
                ensure!(low <= high, "the range {field} is empty");
                let kept = old.filter(|old| bounds.is_none() || (low..=high).contains(old));
                kept.unwrap_or_else(|| low + random::up_to(high - low)).to_string()
            }
        });
    }
    Ok(settled.join(" "))
}

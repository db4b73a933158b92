//! What `file.find` can ask of a file.

use std::ops::RangeInclusive;

use brine_files::path::basename;
use brine_files::walk::{Found, if_readable};
use brine_sdk::files::{FileKind, Metadata};
use brine_sdk::value::glob;
use brine_sdk::{Context, Result, ensure, time};

use crate::inspect::Spelling;
use crate::owners;
use crate::pattern::Pattern;
use crate::search::any_line;

const ALL_TYPES: &str = "bcdpfls";
const DAY: f64 = 86_400.0;

pub enum Criterion {
    Name(String),
    NameInAnyCase(String),
    Regex(Box<Pattern>),
    /// A link is of type `l` only.
    OwnType(String),
    /// A link is also of its target's type.
    Type(String),
    User(String),
    Group(String),
    Size(RangeInclusive<u64>),
    Modified(RangeInclusive<f64>),
    Grep(Box<Pattern>),
}

pub fn all_hold(criteria: &[Criterion], found: &Found) -> Result<bool> {
    let mut file = None;
    for criterion in criteria {
        let holds = match criterion.by_listing(found)? {
            Some(holds) => holds,
            None => {
                if file.is_none() {
                    file = if_readable(owners::of_file_or_broken_link(&found.path, true))?;
                }
                file.as_ref().map_or(Ok(false), |file| criterion.by_file(&found.path, file))?
            }
        };
        if !holds {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Criterion {
    pub fn regex(regex: &str) -> Result<Self> {
        Ok(Self::Regex(Pattern::new(regex)?.into()))
    }

    pub fn grep(regex: &str) -> Result<Self> {
        Ok(Self::Grep(Pattern::new(regex)?.into()))
    }

    /// `+10m` is 10 MB or more, `-10m` is that or less, and `10m` is from 10 MB to under 11.
    pub fn size(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let amount = text.strip_prefix(['+', '-']).unwrap_or(&text);
        let power = "bkmgt".chars().position(|unit| amount.ends_with(unit));
        let digits = &amount[..amount.len() - usize::from(power.is_some())];
        let unit = 1_u64 << (10 * power.unwrap_or(0));
        let count = number(digits).context("write a size such as 100, +10k or -1.5g")?;
        let bytes = (count * unit as f64) as u64;
        Ok(Self::Size(match text.chars().next() {
            Some('+') => bytes..=u64::MAX,
            Some('-') => 0..=bytes,
            _ => bytes..=bytes.saturating_add(unit - 1),
        }))
    }

    /// `-1d12h` is changed since then, and `+1d12h` or `1d12h` is not changed since.
    pub fn age(text: &str) -> Result<Self> {
        let text: String = text.to_ascii_lowercase().split_whitespace().collect();
        let span = text.strip_prefix(['+', '-']).unwrap_or(&text);
        let seconds = |part: &str| {
            let units = [('w', 7.0 * DAY), ('d', DAY), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
            let named =
                units.iter().find_map(|(unit, size)| Some((part.strip_suffix(*unit)?, *size)));
            let (digits, size) = named.unwrap_or((part, DAY));
            Some(number(digits)? * size)
        };
        let age: Option<f64> = span.split_inclusive(char::is_alphabetic).map(seconds).sum();
        let age =
            age.filter(|_| !span.is_empty()).context("write an mtime such as +30d or -1h30m")?;
        let then = time::now().as_secs_f64() - age;
        Ok(Self::Modified(if text.starts_with('-') { then..=f64::MAX } else { f64::MIN..=then }))
    }

    /// `None` if it takes a look at the file itself.
    fn by_listing(&self, found: &Found) -> Result<Option<bool>> {
        let name = || basename(&found.path);
        let letter = Spelling::of(found.kind).letter;
        Ok(Some(match self {
            Self::Name(pattern) => glob::matches(pattern, &name()),
            Self::NameInAnyCase(pattern) => glob::matches(pattern, &name().to_lowercase()),
            Self::Regex(pattern) => pattern.starts(&name())?,
            Self::Type(letters) if letter == 'l' && !letters.contains('l') => return Ok(None),
            Self::OwnType(letters) | Self::Type(letters) => letters.contains(letter),
            _ => return Ok(None),
        }))
    }

    fn by_file(&self, path: &str, file: &Metadata) -> Result<bool> {
        let lists = |accounts: &str, name: &Option<String>, id: u32| {
            let is_meant = |word: &&str| name.as_deref() == Some(word) || word.parse() == Ok(id);
            words(accounts).iter().any(is_meant)
        };
        Ok(match self {
            Self::Type(letters) => letters.contains(Spelling::of(file.kind).letter),
            Self::User(users) => lists(users, &file.user, file.uid),
            Self::Group(groups) => lists(groups, &file.group, file.gid),
            Self::Size(sizes) => sizes.contains(&file.size),
            Self::Modified(times) => times.contains(&file.modified),
            Self::Grep(pattern) => {
                file.kind == FileKind::File && any_line(path, &|line| pattern.is_in(line))?
            }
            Self::Name(_) | Self::NameInAnyCase(_) | Self::Regex(_) | Self::OwnType(_) => true,
        })
    }
}

/// Letters for types of file; `a` is all of them.
pub fn types(text: &str) -> Result<String> {
    let letters = words(text).concat();
    let is_known = |letter| letter == 'a' || ALL_TYPES.contains(letter);
    ensure!(
        !letters.is_empty() && letters.chars().all(is_known),
        "a type is one or more of a{ALL_TYPES}"
    );
    Ok(letters.replace('a', ALL_TYPES))
}

pub fn words(text: &str) -> Vec<&str> {
    text.split([',', ' ']).filter(|word| !word.is_empty()).collect()
}

fn number(digits: &str) -> Option<f64> {
    digits.trim().parse().ok().filter(|count: &f64| count.is_finite() && *count >= 0.0)
}

//! The names of minions and jobs.

use std::borrow::Borrow;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

const MAX_ID_BYTES: usize = 255;

/// A minion's name. It is one harmless step of a path, and prints as what it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MinionId(Arc<str>);

/// What makes a job the same job on every master, syndic and minion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobId(#[serde(with = "hex")] pub [u8; 16]);

/// A job's label: its start in UTC, to the microsecond, which prints as Salt's twenty digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Jid(Timestamp);

#[derive(Debug, thiserror::Error)]
pub enum InvalidId {
    #[error(
        "{0:?} is no minion id: use up to {MAX_ID_BYTES} bytes without slashes, commas, spaces \
         or control characters, not starting with a dot or a dash"
    )]
    Minion(String),
    #[error("{0:?} is no job id: expected twenty digits, such as 20260131235959000000")]
    Jid(String),
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    use ring::rand::{SecureRandom, SystemRandom};
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system gives random numbers");
    bytes
}

impl MinionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for MinionId {
    type Err = InvalidId;

    fn from_str(id: &str) -> Result<Self, InvalidId> {
        let invisible = |c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}');
        let unfit = |c: char| {
            c.is_control() || c.is_whitespace() || invisible(c) || matches!(c, '/' | '\\' | ',')
        };
        let sized = (1..=MAX_ID_BYTES).contains(&id.len());
        match sized && !id.starts_with(['.', '-']) && !id.contains(unfit) {
            true => Ok(Self(id.into())),
            false => Err(InvalidId::Minion(id.chars().take(MAX_ID_BYTES).collect())),
        }
    }
}

impl TryFrom<String> for MinionId {
    type Error = InvalidId;

    fn try_from(id: String) -> Result<Self, InvalidId> {
        id.parse()
    }
}

impl Borrow<str> for MinionId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Display for MinionId {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl JobId {
    pub fn random() -> Self {
        Self(random_bytes())
    }
}

impl FromStr for JobId {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

impl Display for JobId {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl Jid {
    pub fn now() -> Self {
        Self::from_microseconds(Timestamp::now().as_microsecond())
    }

    /// A label for now, or just after this one if the clock has not moved on.
    pub fn successor(self) -> Self {
        Self::now().max(Self::from_microseconds(self.microseconds() + 1))
    }

    pub fn from_microseconds(since_1970: i64) -> Self {
        Self(Timestamp::from_microsecond(since_1970).unwrap_or(Timestamp::UNIX_EPOCH))
    }

    pub fn microseconds(self) -> i64 {
        self.0.as_microsecond()
    }

    pub fn time(self) -> Timestamp {
        self.0
    }
}

impl FromStr for Jid {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let parse = || {
            if text.len() != 20 || !text.bytes().all(|digit| digit.is_ascii_digit()) {
                return None;
            }
            let spelled = format!("{}T{}.{}", &text[..8], &text[8..14], &text[14..]);
            TimeZone::UTC.to_timestamp(spelled.parse::<DateTime>().ok()?).ok()
        };
        parse().map(Self).ok_or_else(|| InvalidId::Jid(text.to_owned()))
    }
}

impl TryFrom<String> for Jid {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

impl From<Jid> for String {
    fn from(jid: Jid) -> Self {
        jid.to_string()
    }
}

impl Display for Jid {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.0.strftime("%Y%m%d%H%M%S%6f"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minion_id_is_never_a_path() {
        let long = "a".repeat(256);
        for id in ["", ".", "..", "../x", "a/b", "a\\b", "a\0", "a\nb", "\u{1b}[2J", "-rf", &long] {
            assert!(id.parse::<MinionId>().is_err(), "{id:?}");
        }
        for id in ["web1", "base_lab_Leaf1", "db-1.example.com", "żółw", "::1"] {
            assert_eq!(id.parse::<MinionId>().unwrap().as_str(), id);
        }
    }

    #[test]
    fn jids_read_back_and_never_repeat() {
        let future: Jid = "29990102030405000006".parse().unwrap();
        assert_eq!(future.successor().to_string(), "29990102030405000007");
        let before_1970 = "19690102030405000006";
        assert_eq!(before_1970.parse::<Jid>().unwrap().to_string(), before_1970);
        assert!("29991302030405000006".parse::<Jid>().is_err());
    }
}

//! What the host knows and the driver does not, and how it gets into the driver's messages.

use std::fmt::{self, Debug, Formatter};

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_engine::device::{Credential, Escaping, Part};

use crate::{Result, invalid};

/// A password that is shorter than this, or a plain word no longer than the next, such as `admin`,
/// turns up in ordinary output too.
const SHORTEST_DISTINCT: usize = 6;
const LONGEST_PLAIN_WORD: usize = 8;

#[derive(Clone, PartialEq)]
pub struct Secret(String);

#[derive(Clone, Debug, PartialEq)]
pub struct Credentials {
    pub username: Option<Secret>,
    /// Those to try, in order. Messages get the first.
    pub passwords: Vec<Secret>,
    pub enable_password: Option<Secret>,
}

impl Credentials {
    pub fn get(&self, credential: Credential) -> Result<&Secret> {
        let (secret, option) = match credential {
            Credential::Username => (self.username.as_ref(), "username"),
            Credential::Password => (self.passwords.first(), "passwd"),
            Credential::EnablePassword => (self.enable_password.as_ref(), "secret"),
        };
        secret.ok_or_else(|| invalid(format!("pillar `proxy:{option}` is missing")))
    }

    pub fn fill(&self, message: &[Part]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for part in message {
            match part {
                Part::Bytes(plain) => bytes.extend_from_slice(plain),
                Part::Credential((credential, escaping)) => {
                    bytes.extend(self.get(*credential)?.spelled(*escaping));
                }
            }
        }
        Ok(bytes)
    }

    /// The token of HTTP's Basic authentication.
    pub fn basic(&self) -> Result<String> {
        let (user, password) = (self.get(Credential::Username)?, self.get(Credential::Password)?);
        Ok(BASE64_STANDARD.encode(format!("{}:{}", user.0, password.0)))
    }

    /// What must not come back in the answer to `message`.
    pub fn to_hide(&self, message: &[Part]) -> Vec<Vec<u8>> {
        let sent = [Credential::Password, Credential::EnablePassword]
            .into_iter()
            .filter(|credential| carries(message, *credential))
            .filter_map(|credential| self.get(credential).ok());
        let known = self.passwords.iter().chain(&self.enable_password);
        let hidden = known.filter(|secret| secret.is_distinct()).chain(sent);
        let spellings = |secret: &Secret| {
            [Escaping::None, Escaping::Json, Escaping::Xml].map(|escaping| secret.spelled(escaping))
        };
        hidden.flat_map(spellings).collect()
    }
}

pub fn carries(message: &[Part], wanted: Credential) -> bool {
    message.iter().any(|part| matches!(part, Part::Credential((found, _)) if *found == wanted))
}

impl Secret {
    pub fn new(text: String) -> Self {
        Self(text)
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Control characters were refused when the pillar was read.
    fn spelled(&self, escaping: Escaping) -> Vec<u8> {
        let escapes: &[_] = match escaping {
            Escaping::None => &[],
            Escaping::Json => &[('\\', "\\\\"), ('"', "\\\"")],
            Escaping::Xml => {
                &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")]
            }
        };
        escapes.iter().fold(self.0.clone(), |text, (from, to)| text.replace(*from, to)).into_bytes()
    }

    fn is_distinct(&self) -> bool {
        let is_word = self.0.bytes().all(|byte| byte.is_ascii_alphabetic());
        self.0.len() >= SHORTEST_DISTINCT && !(is_word && self.0.len() <= LONGEST_PLAIN_WORD)
    }
}

impl Debug for Secret {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(brine_model::WITHHELD)
    }
}

//! What can go wrong. No message holds a password, a token or a URL's query.

use brine_registry::{Digest, InvalidComponent};

const MAX_QUOTED_CHARS: usize = 300;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("expected a reference such as registry.example.com/team/app:1.0, but {0}")]
    Reference(&'static str),
    #[error(transparent)]
    Tls(#[from] brine_tls::Error),
    #[error("cannot talk to {origin}: {cause}")]
    Connection { origin: String, cause: String },
    #[error("{0} asks for a login: give a user name and a password")]
    LoginNeeded(String),
    #[error("{0} refused the user name and password, or this user may not use the repository")]
    LoginRefused(String),
    #[error("{0} is not in the registry")]
    NotFound(String),
    #[error("the registry refused {request} with status {status}{reason}")]
    Refused {
        request: &'static str,
        status: u16,
        /// Empty, or a colon and the registry's own words.
        reason: String,
    },
    #[error("the registry {0}")]
    Protocol(String),
    #[error("{what} is larger than the limit of {limit} bytes")]
    TooLarge { what: &'static str, limit: u64 },
    #[error("{what} should have the digest {expected}, but has {found}")]
    WrongDigest { what: &'static str, expected: Digest, found: Digest },
    #[error("the module is not of the size that its manifest states, {0} bytes")]
    WrongSize(u64),
    #[error("this is no WebAssembly artifact: {0}")]
    NoArtifact(String),
    #[error("the artifact's signatures are malformed: {0}")]
    Signatures(String),
    #[error(transparent)]
    Component(#[from] InvalidComponent),
}

/// A server's words, short and without effect on a terminal.
pub(crate) fn inert(text: impl ToString) -> String {
    let text = text.to_string().replace(char::is_control, " ");
    text.chars().take(MAX_QUOTED_CHARS).collect()
}

//! How a command can fail. What a driver may do next depends on which it was.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Nothing was sent.
    Unsent(String),
    Rejected {
        command: String,
        reason: String,
    },
    /// The question got no answer: the shell hung up.
    Asked {
        command: String,
        question: String,
    },
    /// The command may or may not have run.
    Lost(String),
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unsent(cause) | Self::Lost(cause) => f.write_str(cause),
            Self::Rejected { command, reason } => {
                write!(f, "the device rejected '{command}': {reason}")
            }
            Self::Asked { command, question } => write!(
                f,
                "at '{command}' the device asked '{question}'; Brine answers no question, and hung up"
            ),
        }
    }
}

impl std::error::Error for Fault {}

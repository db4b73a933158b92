//! A conversation with a command line in the style of Cisco's, as EOS, IOS and FRR have.
//!
//! [`Shell`] types a [`Line`] only at a prompt, and takes as its output only what follows its
//! echo. When it cannot tell where the device stands, it hangs up rather than type on.

mod fault;
mod line;
mod screen;
mod shell;
mod signs;
mod statement;
mod terminal;
#[cfg(test)]
mod tests;

pub use fault::Fault;
pub use line::Line;
pub use shell::Shell;
pub use statement::{Statement, Text, statements};

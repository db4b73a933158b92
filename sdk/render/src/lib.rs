//! Salt's Jinja, and the `#!` pipelines that turn an SLS file into data.
//!
//! Salt's templates lean on Python: they change lists in place, call string methods and print
//! `None`. So this crate evaluates them with Python's rules. It does no I/O: other templates and
//! most of `salt[...]` come from a [`Host`].

mod error;
mod eval;
mod library;
pub mod limits;
mod pipeline;
mod python;
pub mod sls;
mod syntax;
#[cfg(test)]
mod tests;
mod whitespace;

use std::time::Duration;

use brine_value::{Map, Value};

pub use error::{Error, Place};
pub use pipeline::{Document, Format, render_data, render_with};

use eval::{Evaluator, Output};
use whitespace::Whitespace;

/// Renders the Jinja template `source`. `name` is its path from the roots, which errors show
/// and relative includes start from.
pub fn render(
    name: &str,
    source: &str,
    context: &Context,
    host: &mut dyn Host,
) -> Result<Rendered, Error> {
    let mut whitespace = Whitespace::configured(context);
    let (first_line, source) = whitespace.read_header(source.trim_start_matches('\u{feff}'));
    Evaluator::new(context, whitespace, host).render(name, source, first_line)
}

/// What a template sees. A template changes only its own copies.
pub struct Context<'a> {
    pub grains: &'a Value,
    pub pillar: &'a Value,
    /// Besides `config.get`, its `id` and `nodegroups` serve `match.*`, and its `jinja_env` and
    /// `jinja_sls_env` set whitespace control.
    pub opts: &'a Value,
    /// Any others, such as [`sls::variables`]. They hide the three above.
    pub variables: Map,
}

/// The world outside a template. Its error messages are shown, so they must hold no secret.
pub trait Host {
    /// The template at `path`, which is relative and free of `..`, if there is one.
    fn template(&mut self, path: &str) -> Result<Option<String>, String>;

    /// Whether [`Host::call`] knows `module.function`.
    fn has_function(&self, function: &str) -> bool;

    /// Runs a `salt[...]` function. Those that only read the [`Context`] never come here.
    fn call(&mut self, function: &str, args: Vec<Value>, kwargs: Map) -> Result<Value, String>;

    /// Asked before each regular expression and `salt` call. Steps cannot measure what those
    /// cost, so a host that has a clock should fail here once the rendering is overdue.
    fn check_time(&self) -> Result<(), String> {
        Ok(())
    }

    /// Bytes that are fit for a key, for `random` and its kin.
    fn random(&mut self) -> Result<[u8; 32], String> {
        Err("there is no source of randomness here".into())
    }

    /// The time since 1970, for `strftime`.
    fn now(&self) -> Result<Duration, String> {
        Err("there is no clock here".into())
    }

    /// Decrypts one armoured PGP message, for the `gpg` renderer.
    fn decrypt(&mut self, _message: &str) -> Result<Vec<u8>, String> {
        Err("the gpg renderer is only for pillar".into())
    }
}

pub struct Rendered {
    output: Output,
    files: Vec<String>,
}

impl Rendered {
    pub fn text(&self) -> &str {
        &self.output.text
    }

    pub fn into_text(self) -> String {
        self.output.text
    }

    /// The template line that began the text's line `line` (from 1).
    pub fn origin(&self, line: usize) -> Place {
        let at = self.output.origin(line).unwrap_or_default();
        Place { file: self.files[at.file as usize].clone(), line: at.line.max(1) as usize }
    }
}

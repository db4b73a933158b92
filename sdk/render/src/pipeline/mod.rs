//! The renderers that a file's `#!` line chains: `jinja`, `yaml`, `json` and `gpg`.

mod format;
mod gpg;

use brine_value::Value;

pub use format::Format;

use crate::{Context, Error, Host, Place, Rendered, render};

/// Runs `source` through the renderers of its `#!` line, or else through `jinja|yaml`.
pub fn render_data(
    name: &str,
    source: &str,
    context: &Context,
    host: &mut dyn Host,
) -> Result<Document, Error> {
    let document = render_with("jinja|yaml", name, source, context, host)?;
    match document.is_data {
        true => Ok(document),
        false => {
            Err(Error::new(name, 1, "the `#!` line needs `yaml` or `json`, as in `#!jinja|yaml`"))
        }
    }
}

/// As [`render_data`], with other `default` renderers. If none of them reads data, there is only text.
pub fn render_with(
    default: &str,
    name: &str,
    source: &str,
    context: &Context,
    host: &mut dyn Host,
) -> Result<Document, Error> {
    let text = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let renderers = renderers(&text, default).map_err(|message| Error::new(name, 1, message))?;
    let mut document =
        Document { data: Value::Null, name: name.to_owned(), text, rendered: None, is_data: false };
    for renderer in renderers {
        match (renderer, document.is_data) {
            (Renderer::Jinja, false) => {
                let rendered = render(name, &document.text, context, host)?;
                document.text = rendered.text().to_owned();
                document.rendered = Some(rendered);
            }
            (Renderer::Load(format), false) => {
                document.data = format
                    .load(&document.text)
                    .map_err(|(line, message)| document.error_at(line, message))?;
                document.is_data = true;
            }
            (Renderer::Gpg, _) => document.decrypt(host)?,
            _ => {
                return Err(Error::new(name, 1, "only `gpg` can follow `yaml` or `json`"));
            }
        }
    }
    Ok(document)
}

/// A file's data, and the means to point into the file when the data turns out to be wrong.
pub struct Document {
    pub data: Value,
    /// False if only text was made.
    pub is_data: bool,
    name: String,
    text: String,
    rendered: Option<Rendered>,
}

impl Document {
    /// An error at the first line that has `word` outside a comment, or else at the first line.
    pub fn error_near(&self, word: &str, message: impl Into<String>) -> Error {
        let is_part = |c: char| c.is_alphanumeric() || "._-*".contains(c);
        let has_word = |line: &str| {
            let mut found =
                line.match_indices(word).map(|(at, _)| (&line[..at], &line[at + word.len()..]));
            found.any(|(before, after)| !before.ends_with(is_part) && !after.starts_with(is_part))
        };
        let index = self
            .text
            .lines()
            .position(|line| !line.trim_start().starts_with('#') && has_word(line));
        self.error_at(index.unwrap_or(0) + 1, message.into())
    }

    /// What the data was read from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the text's line `line` (from 1) was written.
    pub fn origin(&self, line: usize) -> Place {
        match &self.rendered {
            Some(rendered) => rendered.origin(line),
            None => Place { file: self.name.clone(), line },
        }
    }

    fn error_at(&self, line: usize, message: String) -> Error {
        Error { place: self.origin(line), message, callers: Vec::new() }
    }
}

enum Renderer {
    Jinja,
    Load(Format),
    Gpg,
}

/// What follows the `#!` of a first line, unless that names a program.
pub(crate) fn shebang(line: &str) -> Option<&str> {
    line.strip_prefix("#!").filter(|rest| !rest.starts_with('/'))
}

fn renderers(source: &str, default: &str) -> Result<Vec<Renderer>, String> {
    let names = match source.lines().next().and_then(shebang).map(str::trim) {
        None => default,
        Some("yaml_jinja") => "jinja|yaml",
        Some("json_jinja") => "jinja|json",
        Some(names) => names,
    };
    let renderer = |name: &str| match name.trim() {
        "jinja" => Ok(Renderer::Jinja),
        "yaml" => Ok(Renderer::Load(Format::Yaml)),
        "json" => Ok(Renderer::Load(Format::Json)),
        "gpg" => Ok(Renderer::Gpg),
        name @ ("py" | "pydsl" | "pyobjects") => Err(format!(
            "Brine runs no Python, so it cannot render `#!{name}`; use Jinja, or write a module with the Python SDK and call that"
        )),
        name => Err(format!(
            "there is no renderer `{}`; there are jinja, yaml, json and gpg",
            name.escape_debug()
        )),
    };
    names.split('|').map(renderer).collect()
}

//! The renderers that a file's `#!` line chains: `jinja`, `yaml`, `json` and `gpg`.

use brine_value::Value;

use crate::{Context, Error, Host, Place, Rendered, render};

const PGP_BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const PGP_END: &str = "-----END PGP MESSAGE-----";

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

    fn decrypt(&mut self, host: &mut dyn Host) -> Result<(), Error> {
        let mut decryption = Decryption { host, done: 0 };
        let outcome = match self.is_data {
            true => decryption.value(&mut self.data),
            false => decryption.text(&self.text).and_then(|plain| {
                self.text =
                    String::from_utf8(plain).map_err(|_| "the decrypted text is not UTF-8")?;
                Ok(())
            }),
        };
        outcome.map_err(|message| {
            let failed = self.text.match_indices(PGP_BEGIN).nth(decryption.done);
            let before = &self.text[..failed.map_or(0, |(at, _)| at)];
            self.error_at(before.matches('\n').count() + 1, message)
        })
    }
}

struct Decryption<'a> {
    host: &'a mut dyn Host,
    /// The messages decrypted so far, which tells which one failed.
    done: usize,
}

impl Decryption<'_> {
    fn value(&mut self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::List(items) => items.iter_mut().try_for_each(|item| self.value(item))?,
            Value::Map(map) => map.values_mut().try_for_each(|item| self.value(item))?,
            Value::Str(text) if text.contains(PGP_BEGIN) => {
                let mut plain = self.text(text)?;
                while plain.pop_if(|byte| *byte == b'\n').is_some() {}
                *value = String::from_utf8(plain)
                    .map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Str);
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, mut rest: &str) -> Result<Vec<u8>, String> {
        let mut plain = Vec::new();
        while let Some(start) = rest.find(PGP_BEGIN) {
            let length = rest[start..].find(PGP_END).ok_or("this PGP message has no END line")?;
            let (message, after) = rest[start..].split_at(length + PGP_END.len());
            // Messages are often written on one line with `\n`, or indented as YAML.
            let message = message.replace("\\n", "\n");
            let lines: Vec<&str> = message.lines().map(str::trim).collect();
            plain.extend(rest[..start].bytes());
            plain.extend(self.host.decrypt(&lines.join("\n"))?);
            self.done += 1;
            rest = after;
        }
        plain.extend(rest.bytes());
        Ok(plain)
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

/// A notation for data.
#[derive(Clone, Copy)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    /// An error comes with its line in `text`, and quotes none of it.
    pub fn load(self, text: &str) -> Result<Value, (usize, String)> {
        match self {
            Self::Yaml => brine_yaml::load(text).map_err(|error| {
                let cause = match error.message.as_str() {
                    quoting if quoting.starts_with("duplicate key") => {
                        "this key is already in the mapping"
                    }
                    quoting if quoting.starts_with("the tag") => "this tag is not supported",
                    plain => plain,
                };
                (error.line, format!("invalid YAML: {cause}"))
            }),
            Self::Json => {
                let start =
                    if text.starts_with("#!") { text.find('\n').unwrap_or(text.len()) } else { 0 };
                serde_json::from_str(&text[start..]).map_err(|error| {
                    let message = error.to_string();
                    let cause =
                        message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                    (error.line(), format!("invalid JSON: {cause}"))
                })
            }
        }
    }
}

//! Reading YAML and JSON that may hold secrets.

use brine_value::Value;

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

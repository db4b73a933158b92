//! `ext_pillar`: commands that print more pillar.

use std::time::Instant;

use brine_render::Format;
use brine_value::{Map, Value};

use super::process::{self, Process};

const ID_PLACEHOLDER: &str = "%s";
const ID_VARIABLE: &str = "BRINE_MINION_ID";

/// One entry of the `ext_pillar` option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtPillar(Source);

/// As in Salt, only `cmd_yaml` runs in a shell.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    Json { words: Vec<String> },
    Yaml { script: String },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExtPillarError {
    #[error("ext_pillar must be a list of entries such as `- cmd_json: COMMAND`")]
    Malformed,
    #[error("the ext_pillar source {0:?} is not supported; cmd_json and cmd_yaml are")]
    Unsupported(String),
    #[error("ext_pillar {0}: {1}")]
    BadCommand(String, &'static str),
}

impl ExtPillar {
    pub fn parse_list(option: &Value) -> Result<Vec<Self>, ExtPillarError> {
        if !option.is_truthy() {
            return Ok(Vec::new());
        }
        let mut sources = Vec::new();
        for entry in option.as_list().ok_or(ExtPillarError::Malformed)? {
            for (kind, settings) in entry.as_map().ok_or(ExtPillarError::Malformed)? {
                sources.push(Self::parse(kind.to_string(), settings)?);
            }
        }
        Ok(sources)
    }

    fn parse(kind: String, settings: &Value) -> Result<Self, ExtPillarError> {
        let line = match settings.as_list() {
            Some([only]) => only,
            _ => settings.get("command").unwrap_or(settings),
        };
        let line =
            line.as_str().filter(|line| !line.trim().is_empty()).ok_or("expected a command line");
        let source = match kind.as_str() {
            "cmd_json" => line.and_then(process::words).map(|words| Source::Json { words }),
            "cmd_yaml" => line.map(|line| Source::Yaml { script: refer_to_id(line) }),
            _ => return Err(ExtPillarError::Unsupported(kind)),
        };
        source.map(Self).map_err(|cause| ExtPillarError::BadCommand(kind, cause))
    }

    pub(super) fn kind(&self) -> &'static str {
        match self.0 {
            Source::Json { .. } => "cmd_json",
            Source::Yaml { .. } => "cmd_yaml",
        }
    }

    pub(super) fn run(&self, id: &str, deadline: Instant) -> Result<Map, String> {
        let (mut command, format) = match &self.0 {
            Source::Json { words } => (
                process::program(words.iter().map(|word| word.replace(ID_PLACEHOLDER, id))),
                Format::Json,
            ),
            Source::Yaml { script } => (process::shell(script), Format::Yaml),
        };
        command.env(ID_VARIABLE, id);
        let finished = Process::new(command).run(deadline)?;
        if !finished.status.success() {
            return Err(format!("the program failed ({})", finished.status));
        }
        let text =
            brine_yaml::decode(&finished.stdout).map_err(|error| (error.line, error.message));
        match text.and_then(|text| format.load(&text)) {
            Ok(Value::Map(data)) => Ok(data),
            Ok(Value::Null) => Ok(Map::new()),
            Ok(other) => {
                Err(format!("the program must print a mapping, but printed {}", other.kind()))
            }
            Err((line, message)) => Err(format!("line {line} of the output: {message}")),
        }
    }
}

/// Replaces each `%s` with a variable, whose value a shell never reads as syntax. Quotes are
/// followed so that the variable is expanded, and stays one word.
fn refer_to_id(script: &str) -> String {
    let (mut out, mut open, mut rest) = (String::new(), Vec::new(), script);
    while let Some(c) = rest.chars().next() {
        let inside = open.last().copied();
        if let Some(after) = rest.strip_prefix(ID_PLACEHOLDER) {
            out += &match inside {
                Some('"') => format!("${{{ID_VARIABLE}}}"),
                Some('\'') => format!("'\"${{{ID_VARIABLE}}}\"'"),
                _ => format!("\"${{{ID_VARIABLE}}}\""),
            };
            rest = after;
            continue;
        }
        let mut length = c.len_utf8();
        match (inside, c) {
            (Some(closer), _) if c == closer => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '"' | '`') => open.push(c),
            (Some('"'), '(') if out.ends_with('$') => open.push(')'),
            (Some('"'), _) => {}
            (_, '\'') => open.push(c),
            (_, '(') => open.push(')'),
            _ => {}
        }
        out += &rest[..length];
        rest = &rest[length..];
    }
    out
}

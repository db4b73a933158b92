//! A returner's options, gathered from config and pillar under Salt's names.

use std::sync::Arc;

use brine_value::{Map, Value};

use crate::Route;

/// Options of the minion or master itself that every returner gets.
const GENERAL: [&str; 1] = ["keep_jobs_seconds"];
/// An option with one of these in its name is a credential, wherever it is written.
const SECRET_NAMES: [&str; 6] = ["pass", "secret", "token", "key", "url", "header"];
/// Shorter text is found in any sentence, and protects nothing.
const SHORTEST_SECRET: usize = 3;

pub struct Settings {
    pub options: Map,
    /// Each text that no message may show, with its option's name. Longest first.
    secrets: Vec<(String, String)>,
}

impl Settings {
    /// The first of `sources` is the config, which outranks the others.
    pub fn gather(route: &Route, sources: &[Arc<Value>]) -> Self {
        let configured = options(route, &sources[..sources.len().min(1)]);
        let mut options = options(route, sources);
        options.extend(route.kwargs.clone());
        let mut secrets = Vec::new();
        for (name, value) in &options {
            let is_public = configured.get(name) == Some(value);
            let name = name.to_string();
            if !is_public || SECRET_NAMES.iter().any(|part| name.contains(part)) {
                secrets.extend(texts(value).into_iter().map(|text| (text, name.clone())));
            }
        }
        secrets.retain(|(text, _)| text.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        Self { options, secrets }
    }

    /// The message with `<name>` wherever it quotes a credential or something from pillar.
    pub fn redact(&self, message: String) -> String {
        self.secrets.iter().fold(message, |message, (text, name)| {
            let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
            let (mut redacted, mut shown) = (String::new(), 0);
            for (start, _) in message.match_indices(text) {
                let end = start + text.len();
                // A user `salt` is not what `salt_returns` is about.
                if !message[..start].ends_with(is_in_a_word)
                    && !message[end..].starts_with(is_in_a_word)
                {
                    redacted += &format!("{}<{name}>", &message[shown..start]);
                    shown = end;
                }
            }
            redacted + &message[shown..]
        })
    }
}

fn options(route: &Route, sources: &[Arc<Value>]) -> Map {
    let plain = [route.returner.clone(), format!("returner.{}", route.returner)];
    let alternative = route
        .config
        .iter()
        .flat_map(|config| plain.iter().map(move |prefix| format!("{config}.{prefix}")));
    let mut options = Map::new();
    for name in GENERAL {
        let value = sources.first().and_then(|config| config.get(name));
        options.extend(value.map(|value| (name.into(), value.clone())));
    }
    // Each outranks those before it.
    for prefixes in [plain.to_vec(), alternative.collect()] {
        for source in sources.iter().rev() {
            prefixes.iter().for_each(|prefix| collect(source, prefix, &mut options));
        }
    }
    options
}

/// What lies under `prefix`, whose steps may be joined by dots, nested, or some of each.
fn collect(source: &Value, prefix: &str, options: &mut Map) {
    let entries = source.as_map().into_iter().flatten();
    for (key, value) in entries.filter_map(|(key, value)| Some((key.as_str()?, value))) {
        if let Some(name) = below(key, prefix) {
            // As in Salt, an option that is left empty is not set.
            if !name.is_empty() && !value.is_null() && value.as_str() != Some("") {
                options.insert(name.into(), value.clone());
            }
        }
        if let Some(rest) = below(prefix, key).filter(|_| !prefix.is_empty()) {
            collect(value, rest, options);
        }
    }
}

/// What is left of a dotted `path` after the steps of `prefix`.
fn below<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(prefix)?;
    if prefix.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => items.iter().flat_map(texts).collect(),
        Value::Map(map) => map.values().flat_map(texts).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
        scalar => vec![scalar.to_string()],
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    fn gather(route: &Route, config: Map, pillar: Map) -> Settings {
        Settings::gather(route, &[config, pillar].map(|source| Arc::new(source.into())))
    }

    #[test]
    fn options_are_found_however_they_are_nested() {
        let host = || map! { "host" => "db" };
        for config in [
            map! { "pg.host" => "db", "pgx.port" => 1, "pg.user" => "" },
            map! { "returner.pg.host" => "db" },
            map! { "pg" => host() },
            map! { "returner.pg" => host() },
            map! { "returner" => map! { "pg" => host(), "other.port" => 1 } },
        ] {
            assert_eq!(gather(&Route::to("pg"), config, Map::new()).options, host());
        }
    }

    #[test]
    fn keywords_outrank_the_alternative_which_outranks_config_which_outranks_pillar() {
        let route = Route {
            config: Some("alt".into()),
            kwargs: map! { "a" => "typed" },
            ..Route::to("pg")
        };
        let config = map! { "pg.b" => "config", "pg.c" => "config", "alt.pg.a" => "alt" };
        let pillar = map! { "returner.pg.c" => "pillar", "pg.d" => "pillar", "alt.pg.b" => "alt" };
        assert_eq!(
            gather(&route, config, pillar).options,
            map! { "a" => "typed", "b" => "alt", "c" => "config", "d" => "pillar" }
        );
    }

    #[test]
    fn a_message_shows_no_credential_and_nothing_from_pillar() {
        let config = map! { "pg.host" => "db.example", "pg.pass" => "hunter2" };
        let settings = gather(&Route::to("pg"), config, map! { "pg.user" => "salt" });
        assert_eq!(
            settings.redact("salt:hunter2@db.example lacks salt_returns".to_owned()),
            "<user>:<pass>@db.example lacks salt_returns"
        );
    }
}

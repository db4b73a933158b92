//! `file.serialize`.

use brine_common::arguments::items;
use brine_files::permissions::attributes;
use brine_files::whole;
use brine_sdk::state::{Outcome, Run};
use brine_sdk::value::{merge, sorted_entries};
use brine_sdk::{Context, Map, Result, Value, bail, ensure, function, map, pillar};
use brine_yaml::{Layout, Style};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::absolute;
use crate::content::{Content, check_encoding, look_up};
use crate::managed::{hidden_diff, not_created};
use crate::placement::{Check, Placement, inspect};

const MAX_INDENT: i64 = 16;

/// Keep data in a file, as YAML or JSON. With `merge_if_exists`, what else the file holds stays.
#[function(state)]
pub fn serialize(
    name: &str,
    run: Run,
    #[sensitive]
    #[default(None)]
    dataset: Value,
    #[default(None)] dataset_pillar: &Value,
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
    #[default(None)] backup: &Value,
    #[default(false)] makedirs: bool,
    show_changes: Option<bool>,
    #[default(true)] create: bool,
    #[default(false)] merge_if_exists: bool,
    encoding: Option<&str>,
    _encoding_errors: Option<&str>,
    serializer: Option<&str>,
    formatter: Option<&str>,
    #[default(None)] serializer_opts: &Value,
    check_cmd: Option<&str>,
    tmp_dir: Option<&str>,
    #[default("")] tmp_ext: &str,
) -> Result<Outcome> {
    let path = absolute(name)?;
    check_encoding(encoding)?;
    ensure!(
        serializer.and(formatter).is_none(),
        "Only one of serializer and formatter are allowed"
    );
    let format = Format::new(serializer.or(formatter), serializer_opts, encoding.is_some())?;
    let mut dataset = match (dataset, dataset_pillar) {
        (Value::Null, Value::Null) => bail!("Neither 'dataset' nor 'dataset_pillar' was defined"),
        (dataset, Value::Null) => dataset,
        (Value::Null, key) => look_up("Pillar", pillar::get, key, ":")?,
        _ => bail!("Only one of 'dataset' and 'dataset_pillar' is permitted"),
    };
    let placement = Placement {
        test: run.test,
        attributes: attributes(user, group, mode)?,
        makedirs,
        dir_mode: None,
        new_file_diff: false,
        hidden_diff: hidden_diff(show_changes, !dataset_pillar.is_null()),
        backup: backup.is_truthy(),
        check: check_cmd.map(|command| Check { command, folder: tmp_dir, extension: tmp_ext }),
    };
    let found = inspect(&path, true)?;
    if found.is_none() && !create {
        return Ok(not_created(&path));
    }

    let existing =
        if merge_if_exists && found.is_some() { format.read(&path)? } else { Value::Null };
    if let (Value::Map(existing), Value::Map(wanted)) = (&existing, &mut dataset) {
        let upper = std::mem::replace(wanted, existing.clone());
        merge::recurse(wanted, upper, false);
    }
    let is_merged_already = !existing.is_null() && existing == dataset;
    let content = match is_merged_already {
        true => Content::Any,
        false => Content::Inline(format.write(&dataset)?.into()),
    };
    let mut outcome = placement.apply(&path, found.as_ref(), &content)?;
    if outcome.result.is_none() {
        outcome.comment = format!("Dataset will be serialized and stored into {path}");
    } else if is_merged_already && outcome.changes.is_empty() {
        outcome.comment = format!("The file {path} is in the correct state");
    }
    if let (Value::Map(old), Value::Map(new), None) = (&existing, &dataset, placement.hidden_diff)
        && let Some(diff) = outcome.changes.get_mut("diff")
    {
        *diff = changed_keys(old, new).into();
    }
    Ok(outcome)
}

struct Format {
    is_json: bool,
    /// JSON heeds the indentation, the order and the escaping.
    style: Style,
    explicit_start: bool,
}

impl Format {
    fn new(name: Option<&str>, options: &Value, allow_unicode: bool) -> Result<Self> {
        let is_json = match name.unwrap_or("yaml").to_ascii_lowercase().as_str() {
            "yaml" => false,
            "json" => true,
            other => bail!("Brine has the serializers yaml and json, not {other}"),
        };
        let allow_unicode = allow_unicode || is_json;
        let (mut style, mut explicit_start) = (Style { allow_unicode, ..Style::default() }, false);
        for options in items(options) {
            for (key, value) in options.as_map().context("serializer_opts must list mappings")? {
                let number = |most| {
                    let number = value.as_i64().filter(|number| (0..=most).contains(number));
                    number.with_context(|| format!("{key} must be from 0 to {most}"))
                };
                match key.to_string().as_str() {
                    "indent" => style.indent = number(MAX_INDENT)?.try_into()?,
                    "width" => style.width = number(i32::MAX.into())?.try_into()?,
                    "sort_keys" => style.sort_keys = value.is_truthy(),
                    "allow_unicode" => style.allow_unicode = value.is_truthy(),
                    "ensure_ascii" => style.allow_unicode = !value.is_truthy(),
                    "explicit_start" => explicit_start = value.is_truthy(),
                    "default_flow_style" if value.is_null() => style.layout = Layout::Mixed,
                    "default_flow_style" if value.is_truthy() => style.layout = Layout::Flow,
                    "default_flow_style" => style.layout = Layout::Block,
                    other => bail!("Brine lacks the serializer option {other}"),
                }
            }
        }
        Ok(Self { is_json, style, explicit_start })
    }

    fn read(&self, path: &str) -> Result<Value> {
        const PROBLEM: &str = "Failed to deserialize existing data";
        let text = String::from_utf8(whole::file(path)?).context(PROBLEM)?;
        match text.trim_start_matches('\u{feff}') {
            blank if blank.trim().is_empty() => Ok(Value::Null),
            text if self.is_json => serde_json::from_str(text).context(PROBLEM),
            text => brine_yaml::load(text).context(PROBLEM),
        }
    }

    fn write(&self, data: &Value) -> Result<String> {
        if !self.is_json {
            let start = if self.explicit_start { "---\n" } else { "" };
            return Ok(start.to_owned() + &brine_yaml::dump(data, &self.style));
        }
        let (mut json, indent) = (Vec::new(), vec![b' '; self.style.indent]);
        let mut serializer =
            Serializer::with_formatter(&mut json, PrettyFormatter::with_indent(&indent));
        let data = if self.style.sort_keys { &sorted(data) } else { data };
        data.serialize(&mut serializer)?;
        let json = String::from_utf8(json)? + "\n";
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        Ok(if self.style.allow_unicode { json } else { json.encode_utf16().map(escape).collect() })
    }
}

fn sorted(data: &Value) -> Value {
    match data {
        Value::List(items) => items.iter().map(sorted).collect(),
        Value::Map(map) => {
            let entries = sorted_entries(map).unwrap_or_else(|| map.iter().collect());
            Map::from_iter(entries.into_iter().map(|(key, it)| (key.clone(), sorted(it)))).into()
        }
        scalar => scalar.clone(),
    }
}

/// A merge removes no key, so those of `new` are all there are.
fn changed_keys(old: &Map, new: &Map) -> Map {
    let change = |(key, new): (&Value, &Value)| {
        let change = match (old.get(key), new) {
            (Some(old), new) if old == new => return None,
            (Some(Value::Map(old)), Value::Map(new)) => changed_keys(old, new),
            (old, new) => {
                map! { "new" => new.clone(), "old" => old.cloned().unwrap_or("<_null_>".into()) }
            }
        };
        Some((key.clone(), change.into()))
    };
    new.iter().filter_map(change).collect()
}

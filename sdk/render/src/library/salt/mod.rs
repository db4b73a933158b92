//! `salt[...]`: the functions that need only the context are answered here, the rest by the host.

mod lookups;
mod merges;
mod targets;
mod texts;

use brine_target::Kind;
use brine_value::Map;

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object, append};

/// What a call to the host, or parsing a target, counts as.
const STEPS_PER_CALL: usize = 100;

type Helper = fn(&mut Evaluator, &str, &str, &Arguments) -> Result<Object>;

impl Evaluator<'_> {
    pub fn has_salt_function(&self, function: &str) -> bool {
        helper(function).is_some() || self.host.has_function(function)
    }

    pub fn call_salt(&mut self, path: &str, arguments: &Arguments) -> Result<Object> {
        let (module, function) =
            path.split_once('.').ok_or("a `salt` function is named `module.function`")?;
        self.host.check_time()?;
        let result = helper(path).unwrap_or(ask_host)(self, module, function, arguments);
        result.map_err(|error| format!("`{path}`: {error}"))
    }
}

/// The filters that are a function under another name.
pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let mut arguments = arguments.clone();
    arguments.positional.insert(0, value.clone());
    let function = match name {
        "which" => "cmd.which",
        "file_hashsum" => "file.get_hash",
        "get_uid" => "file.user_to_uid",
        _ => return Ok(None),
    };
    this.call_salt(function, &arguments).map(Some)
}

fn helper(path: &str) -> Option<Helper> {
    Some(match path.split_once('.')? {
        ("grains", "get" | "fetch") => lookups::grains_get,
        ("pillar", "get" | "fetch") => lookups::pillar_get,
        ("grains" | "pillar", "item") => lookups::item,
        ("grains" | "pillar", "items") => |this, module, _, _| this.global(module),
        ("grains" | "pillar", "filter_by") => lookups::filter_by,
        ("grains", "has_value" | "equals") => lookups::grains_test,
        ("config", "get" | "option") => lookups::config_get,
        ("slsutil", "merge" | "merge_all") => merges::slsutil_merge,
        ("slsutil", "update") | ("defaults", "merge") => merges::merge_in_place,
        ("defaults", "update") => merges::defaults_update,
        ("defaults", "deepcopy") => |this, _, _, arguments| this.heap.deep_copy(&arguments.one()?),
        ("slsutil", "boolstr") => |_, _, _, arguments| {
            let [value, yes, no] = arguments.bind(["value", "true", "false"])?;
            Ok(if value.truth()? { yes.or("true") } else { no.or("false") })
        },
        ("slsutil", "serialize") => texts::serialize,
        ("slsutil", "deserialize") => texts::deserialize,
        ("slsutil", "banner") => texts::banner,
        ("random", "get_str") => texts::random_text,
        // A message may hold pillar, which must reach no log.
        ("log", "debug" | "info" | "warning" | "error" | "critical" | "exception") => {
            |_, _, _, _| Ok(true.into())
        }
        ("match", "filter_by") => targets::filter_by,
        ("match", kind) if kind.parse::<Kind>().is_ok() => targets::matches,
        ("file", "join" | "dirname" | "basename") => file_path,
        ("hashutil", function) if hash_filter(function).is_some() => {
            |this, _, function, arguments| {
                let filter = hash_filter(function).unwrap_or_default();
                Ok(this
                    .filter(filter, &arguments.one()?, &Arguments::default())?
                    .unwrap_or(Object::None))
            }
        }
        _ => return None,
    })
}

fn ask_host(
    this: &mut Evaluator,
    module: &str,
    function: &str,
    arguments: &Arguments,
) -> Result<Object> {
    this.heap.steps(STEPS_PER_CALL)?;
    let args =
        arguments.positional.iter().map(|value| this.heap.export(value)).collect::<Result<_>>()?;
    let mut kwargs = Map::new();
    for (name, value) in &arguments.named {
        kwargs.insert((&**name).into(), this.heap.export(value)?);
    }
    let result = this.host.call(&format!("{module}.{function}"), args, kwargs)?;
    this.heap.import(&result)
}

fn hash_filter(function: &str) -> Option<&str> {
    match function {
        "base64_b64encode" => Some("base64_encode"),
        "base64_b64decode" => Some("base64_decode"),
        _ => function
            .strip_suffix("_digest")
            .filter(|hash| ["md5", "sha256", "sha512"].contains(hash)),
    }
}

/// Python's `os.path`.
fn file_path(_: &mut Evaluator, _: &str, function: &str, arguments: &Arguments) -> Result<Object> {
    if function == "join" {
        let mut path = String::new();
        for part in &arguments.positional {
            if part.str()?.starts_with('/') {
                path.clear();
            } else if !path.is_empty() && !path.ends_with('/') {
                path.push('/');
            }
            append(&mut path, part.str()?)?;
        }
        return Ok(path.into());
    }
    let path = arguments.one()?;
    let path = path.str()?;
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    Ok(match folder.trim_end_matches('/') {
        _ if function == "basename" => name.into(),
        "" => folder.into(),
        trimmed => trimmed.into(),
    })
}

//! Filters that write and read YAML, JSON and base64, and that hash.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_value::Value;
use brine_yaml::{Layout, Style};
use sha2::Digest;

use super::text::replace_each;
use crate::error::Result;
use crate::eval::{Evaluator, Special};
use crate::pipeline::Format;
use crate::python::{Arguments, Heap, Json, Notation, Object, double_quoted};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let heap = &this.heap;
    Ok(Some(match name {
        "load_yaml" => load(this, value, Format::Yaml)?,
        "load_json" => load(this, value, Format::Json)?,
        "yaml" => {
            let [flow_style] = arguments.bind(["flow_style"])?;
            yaml(&heap.export(value)?, &flow_style.or(true))?.into()
        }
        "dict_to_sls_yaml_params" => {
            let [flow_style] = arguments.bind(["flow_style"])?;
            let Value::Map(map) = heap.export(value)? else {
                return Err(value.mismatch("a mapping"));
            };
            let parameters = map.into_iter().map(|entry| Value::Map([entry].into()));
            yaml(&parameters.collect(), &flow_style)?.into()
        }
        "yaml_dquote" => double_quoted(&heap.text(value)?).into(),
        "yaml_squote" => single_quoted(&heap.text(value)?).into(),
        "yaml_encode" => match value {
            Object::Str(text) => double_quoted(text).into(),
            Object::List(_) | Object::Tuple(_) | Object::Dict(_) => {
                return Err(value.mismatch("a scalar"));
            }
            scalar => yaml(&heap.export(scalar)?, &Object::None)?.into(),
        },
        "json" => {
            let [sort_keys, indent] = arguments.bind(["sort_keys", "indent"])?;
            json(heap, value, &sort_keys.or(true), &indent, false)?.into()
        }
        "tojson" => {
            let [indent, sort_keys, ascii] =
                arguments.bind(["indent", "sort_keys", "ensure_ascii"])?;
            let text = json(heap, value, &sort_keys, &indent, ascii.or(true).truth()?)?;
            replace_each(
                &text,
                &[("<", "\\u003c"), (">", "\\u003e"), ("&", "\\u0026"), ("'", "\\u0027")],
            )?
            .into()
        }
        "python" | "pprint" => heap.spell(value, Notation::Sorted)?.into(),
        "to_bytes" => Object::Bytes(value.bytes()?.into()),
        "base64_encode" => STANDARD.encode(value.bytes()?).into(),
        "base64_decode" => {
            let mut text = value.bytes()?.to_vec();
            text.retain(|byte| !byte.is_ascii_whitespace());
            let bytes = STANDARD.decode(text).map_err(|_| "the text is not base64")?;
            str::from_utf8(&bytes)
                .map_or_else(|_| Object::Bytes(bytes.as_slice().into()), Object::from)
        }
        "md5" => hex::encode(md5::Md5::digest(value.bytes()?)).into(),
        "sha1" => hex::encode(sha1::Sha1::digest(value.bytes()?)).into(),
        "sha256" => hex::encode(sha2::Sha256::digest(value.bytes()?)).into(),
        "sha512" => hex::encode(sha2::Sha512::digest(value.bytes()?)).into(),
        "hmac_compute" => {
            hex::encode(hmac_sha256(arguments.one()?.bytes()?, value.bytes()?)).into()
        }
        "hmac" => {
            let [key, signature] = arguments.bind(["shared_secret", "challenge_hmac"])?;
            (STANDARD.encode(hmac_sha256(key.bytes()?, value.bytes()?)) == signature.str()?).into()
        }
        "uuid" => uuid(value.bytes()?).into(),
        // Left over from Python 2, where text came in two kinds.
        "json_decode_dict" | "json_decode_list" | "json_encode_dict" | "json_encode_list" => {
            value.clone()
        }
        _ => return Ok(None),
    }))
}

fn load(this: &mut Evaluator, source: &Object, format: Format) -> Result<Object> {
    let module = source.special().and_then(Special::module_text);
    let text = module.map_or_else(|| source.str(), Ok)?;
    this.heap.visit(text.len())?;
    match (format.load(text), source.special()) {
        (Ok(data), _) => this.heap.import(&data),
        (Err((line, message)), Some(Special::Module(_, output))) => {
            Err(this.fail_at(output.origin(line).unwrap_or_default(), message))
        }
        (Err((line, message)), _) => Err(format!("{message}, on line {line} of the text")),
    }
}

/// What PyYAML's `default_flow_style` asks for.
pub(super) fn yaml_layout(flow_style: &Object) -> Result<Layout> {
    Ok(match flow_style {
        Object::None => Layout::Mixed,
        flow if flow.truth()? => Layout::Flow,
        _ => Layout::Block,
    })
}

fn yaml(data: &Value, flow_style: &Object) -> Result<String> {
    let style = Style { layout: yaml_layout(flow_style)?, ..Style::default() };
    let text = brine_yaml::dump(data, &style);
    Ok(text.trim().trim_end_matches("\n...").to_owned())
}

fn single_quoted(text: &str) -> String {
    let mut quoted = String::from('\'');
    for c in text.chars() {
        // Reading folds the first of several line breaks away.
        if c == '\'' || (c == '\n' && !quoted.ends_with('\n')) {
            quoted.push(c);
        }
        quoted.push(c);
    }
    quoted + "'"
}

/// RFC 2104.
fn hmac_sha256(key: &[u8], message: &[u8]) -> impl AsRef<[u8]> + use<> {
    const BLOCK_BYTES: usize = 64;
    let mut key =
        if key.len() > BLOCK_BYTES { sha2::Sha256::digest(key).to_vec() } else { key.to_vec() };
    key.resize(BLOCK_BYTES, 0);
    let keyed =
        |pad: u8| sha2::Sha256::new_with_prefix(Vec::from_iter(key.iter().map(|byte| byte ^ pad)));
    keyed(0x5c).chain_update(keyed(0x36).chain_update(message).finalize()).finalize()
}

fn json(
    heap: &Heap,
    value: &Object,
    sort_keys: &Object,
    indent: &Object,
    ensure_ascii: bool,
) -> Result<String> {
    let indent = indent.given().map(Object::count).transpose()?;
    heap.spell(value, Notation::Json(Json { sort_keys: sort_keys.truth()?, indent, ensure_ascii }))
}

/// Version 5, in Salt's namespace.
fn uuid(name: &[u8]) -> String {
    const NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;
    let mut bytes =
        sha1::Sha1::new_with_prefix(NAMESPACE.to_be_bytes()).chain_update(name).finalize();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x50, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")
}

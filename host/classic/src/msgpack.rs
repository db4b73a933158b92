//! MessagePack as Salt writes it: text and bytes are both strings, and times are an extension.

use anyhow::{Context, Result, ensure};
use brine_value::{MAX_DEPTH, Map, Value};
use rmp::{Marker, decode};
use serde::Deserialize;

/// Leaves room for what the master wraps around a value.
const DEEPEST: usize = MAX_DEPTH - 16;
const CUT_SHORT: &str = "the message is cut short";

/// A string as its bytes, whether or not they happen to be UTF-8.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Bytes(pub Vec<u8>);

/// A name that Python may have read as a number: a `saltenv` of 2026, or an id of 42.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub struct Text(pub String);

struct Reader<'a> {
    rest: &'a [u8],
    items_left: usize,
}

/// An item takes one byte to send and a hundred to hold, so their number is bounded.
pub fn read(bytes: &[u8], max_items: usize) -> Result<Value> {
    Reader { rest: bytes, items_left: max_items }.value(DEEPEST)
}

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Result<Value> {
        use Marker::*;
        ensure!(depth > 0, "the message is nested more than {DEEPEST} deep");
        self.items_left =
            self.items_left.checked_sub(1).context("the message has too many items")?;
        let rest = &mut self.rest;
        Ok(match Marker::from_u8(*rest.first().context(CUT_SHORT)?) {
            Null => decode::read_nil(rest).map(|()| Value::Null)?,
            True | False => decode::read_bool(rest)?.into(),
            F32 => f64::from(decode::read_f32(rest)?).into(),
            F64 => decode::read_f64(rest)?.into(),
            FixStr(_) | Str8 | Str16 | Str32 => {
                let length = decode::read_str_len(rest)?;
                self.string(length)?
            }
            Bin8 | Bin16 | Bin32 => {
                let length = decode::read_bin_len(rest)?;
                self.string(length)?
            }
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                let length = decode::read_ext_meta(rest)?.size;
                self.string(length)?
            }
            FixArray(_) | Array16 | Array32 => {
                let items = (0..decode::read_array_len(rest)?).map(|_| self.value(depth - 1));
                Value::List(items.collect::<Result<_>>()?)
            }
            FixMap(_) | Map16 | Map32 => {
                let entries = (0..decode::read_map_len(rest)?)
                    .map(|_| Ok((self.value(depth - 1)?, self.value(depth - 1)?)));
                entries.collect::<Result<Map>>()?.into()
            }
            _ => Value::Int(decode::read_int(rest)?),
        })
    }

    fn string(&mut self, length: u32) -> Result<Value> {
        let bytes: &'a [u8] = self.rest.split_off(..length as usize).context(CUT_SHORT)?;
        Ok(str::from_utf8(bytes).map_or_else(|_| Value::Bytes(bytes.to_vec()), Value::from))
    }
}

impl TryFrom<Value> for Bytes {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes)),
            Value::Str(text) => Ok(Self(text.into_bytes())),
            other => Err(format!("expected bytes, found {}", other.kind())),
        }
    }
}

impl From<Value> for Text {
    fn from(value: Value) -> Self {
        Self(value.to_string())
    }
}

#[cfg(test)]
mod tests {
    use brine_value::{map, to_msgpack};
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn strings_are_bytes_unless_they_are_text() {
        let time = b"\xc7\x18\x4e20260131T23:59:59.000001";
        let message = [b"\x93\xa2\xff\x00\xc4\x02\xc5\xbc", &time[..]].concat();
        let expected =
            vec![Value::Bytes(vec![255, 0]), "ż".into(), "20260131T23:59:59.000001".into()];
        assert_eq!(read(&message, 4).unwrap(), expected.into());
    }

    #[test]
    fn limits_are_named() {
        let why = |bytes: &[u8]| read(bytes, 1000).unwrap_err().to_string();
        assert!(why(&[0x91; 500]).contains("nested"));
        assert!(
            why(&[&[0xdd, 255, 255, 255, 255], &[0xc0; 2000][..]].concat()).contains("too many")
        );
        assert_eq!(why(&[0xdb, 255, 255, 255, 255, 0]), CUT_SHORT);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_read_back_and_no_part_of_one_does(number: i64, large: u64, float: f64, text: String, cut: usize) {
            let list = vec![Value::Null, true.into(), large.into(), float.into()];
            let value = Value::from(map! { number => list, "text" => text });
            let bytes = to_msgpack(&value).unwrap();
            prop_assert_eq!(read(&bytes, 9).unwrap(), value);
            prop_assert!(read(&bytes, 8).is_err() && read(&bytes[..cut % bytes.len()], 9).is_err());
        }

        #[test]
        fn garbage_is_an_error_or_a_value_that_can_be_stored(bytes in vec(any::<u8>(), 0..60)) {
            if let Ok(value) = read(&bytes, 100) {
                prop_assert_eq!(brine_value::to_value(&value).unwrap(), value);
            }
        }
    }
}

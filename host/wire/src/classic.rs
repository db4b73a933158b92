//! MessagePack as Salt writes it: text and bytes are both strings, and times are an extension.

use brine_value::{Map, Value};
use rmp::{Marker, decode};

/// Leaves room for what the master wraps around a value.
pub const MAX_DEPTH: usize = brine_value::MAX_DEPTH - 16;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the message is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the message has too many items")]
    TooManyItems,
    #[error("the message is cut short, or is not MessagePack")]
    Malformed,
}

/// An item takes one byte to send and eighty to hold, so their number is bounded.
pub fn read(bytes: &[u8], max_items: usize) -> Result<Value, Error> {
    Reader { rest: bytes, items_left: max_items }.value(1)
}

struct Reader<'a> {
    rest: &'a [u8],
    items_left: usize,
}

impl Reader<'_> {
    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        use Marker::*;
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.items_left = self.items_left.checked_sub(1).ok_or(Error::TooManyItems)?;
        let malformed = |_| Error::Malformed;
        match self.rest.first().copied().map(Marker::from_u8) {
            Some(FixArray(_) | Array16 | Array32) => {
                let length = decode::read_array_len(&mut self.rest).map_err(malformed)?;
                (0..length).map(|_| self.value(depth + 1)).collect()
            }
            Some(FixMap(_) | Map16 | Map32) => {
                let length = decode::read_map_len(&mut self.rest).map_err(malformed)?;
                let entry = |_| Ok((self.value(depth + 1)?, self.value(depth + 1)?));
                (0..length).map(entry).collect::<Result<Map, _>>().map(Value::Map)
            }
            _ => scalar(&mut self.rest).ok_or(Error::Malformed),
        }
    }
}

fn scalar(rest: &mut &[u8]) -> Option<Value> {
    use Marker::*;
    let length = match Marker::from_u8(*rest.first()?) {
        Null => return decode::read_nil(rest).ok().map(|()| Value::Null),
        True | False => return decode::read_bool(rest).ok().map(Value::Bool),
        F32 => return decode::read_f32(rest).ok().map(|number| Value::Float(number.into())),
        F64 => return decode::read_f64(rest).ok().map(Value::Float),
        FixStr(_) | Str8 | Str16 | Str32 => decode::read_str_len(rest).ok()?,
        Bin8 | Bin16 | Bin32 => decode::read_bin_len(rest).ok()?,
        FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
            decode::read_ext_meta(rest).ok()?.size
        }
        _ => return decode::read_int(rest).ok().map(Value::Int),
    };
    let bytes = rest.split_off(..length as usize)?;
    Some(str::from_utf8(bytes).map_or_else(|_| Value::Bytes(bytes.to_vec()), Value::from))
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
    fn a_classic_message_past_a_limit_is_refused() {
        let nested = |depth| [vec![0x91; depth - 1], vec![0xc0]].concat();
        assert!(read(&nested(MAX_DEPTH), 1000).is_ok());
        assert_eq!(read(&nested(MAX_DEPTH + 1), 1000), Err(Error::TooDeep));
        let endless = [&[0xdd, 255, 255, 255, 255], &[0xc0; 2000][..]].concat();
        assert_eq!(read(&endless, 1000), Err(Error::TooManyItems));
        assert_eq!(read(&[0xdb, 255, 255, 255, 255, 0], 1000), Err(Error::Malformed));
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

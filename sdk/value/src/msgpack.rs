//! Reading and writing MessagePack, within bounds.

use rmp::Marker;
use serde::Serialize;
use serde::de::{DeserializeOwned, Error as _};

use crate::Error;

/// The deepest nesting that [`from_msgpack`] reads, so that code may recurse over any value.
pub const MAX_DEPTH: usize = 128;

/// An item takes one byte to send and eighty to hold, so the size of the bytes is no bound.
const MAX_ITEMS: usize = 8 << 20;

/// Structs are written with their field names, so that readers can ignore the ones they lack.
pub fn to_msgpack<T: Serialize + ?Sized>(data: &T) -> Result<Vec<u8>, Error> {
    rmp_serde::to_vec_named(data).map_err(Error::custom)
}

pub fn from_msgpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    if bytes.len() > MAX_ITEMS && (0..=MAX_ITEMS).try_fold(bytes, |rest, _| skip(rest)).is_some() {
        return Err(Error::custom(format_args!("the data has more than {MAX_ITEMS} items")));
    }
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut reader).map_err(Error::custom)
}

/// What follows the first item. The members of a list or a map are items of their own.
fn skip(bytes: &[u8]) -> Option<&[u8]> {
    use Marker::*;
    let (marker, rest) = bytes.split_first()?;
    // The width of a length, if the item states one, and the bytes that it has besides.
    let (width, fixed) = match Marker::from_u8(*marker) {
        FixPos(_) | FixNeg(_) | FixArray(_) | FixMap(_) | Null | True | False | Reserved => (0, 0),
        FixStr(length) => (0, length.into()),
        U8 | I8 => (0, 1),
        U16 | I16 | Array16 | Map16 | FixExt1 => (0, 2),
        U32 | I32 | F32 | Array32 | Map32 => (0, 4),
        U64 | I64 | F64 => (0, 8),
        Str8 | Bin8 => (1, 0),
        Str16 | Bin16 => (2, 0),
        Str32 | Bin32 => (4, 0),
        FixExt2 => (0, 3),
        FixExt4 => (0, 5),
        FixExt8 => (0, 9),
        FixExt16 => (0, 17),
        Ext8 => (1, 1),
        Ext16 => (2, 1),
        Ext32 => (4, 1),
    };
    let (length, rest) = rest.split_at_checked(width)?;
    let length = length.iter().fold(0, |length, byte| length << 8 | usize::from(*byte));
    rest.get(length.checked_add(fixed)?..)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Value, map};

    #[test]
    fn refuses_data_that_is_too_deep_or_has_too_many_items() {
        let refusal = |bytes: &[u8]| from_msgpack::<Value>(bytes).err().unwrap().to_string();
        assert!(refusal(&[vec![0x91; MAX_DEPTH], vec![0xc0]].concat()).contains("depth"));
        let header = [&[0xdd][..], &(MAX_ITEMS as u32).to_be_bytes()].concat();
        assert!(refusal(&[header, vec![0xc0; MAX_ITEMS]].concat()).contains("items"));
    }

    #[test]
    fn text_and_bytes_of_any_length_are_one_item() {
        let lengths = [0, 31, 32, 256, 1 << 16];
        let texts = lengths.map(|length| Value::from("a".repeat(length)));
        let bytes = lengths.map(|length| Value::Bytes(vec![0; length]));
        let numbers = [0, 7, 8, 16, 32].map(|bits| [Value::Int(1 << bits), Value::Int(-1 << bits)]);
        let others = [1.5.into(), Value::Null, map! {}.into()];
        for value in [&texts, &bytes, numbers.as_flattened(), &others].concat() {
            assert_eq!(skip(&to_msgpack(&value).unwrap()), Some(&[][..]), "{}", value.kind());
        }
        let long = Value::Bytes(vec![0; MAX_ITEMS + 1]);
        assert!(from_msgpack::<Value>(&to_msgpack(&long).unwrap()).unwrap() == long);
    }
}

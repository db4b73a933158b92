//! Values as they cross into and out of a module.

use std::cell::Cell;
use std::fmt::{self, Formatter};

use brine_manifest::{Encoding, Limits};
use brine_value::{MAX_DEPTH, Value};
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};

use crate::HostError;
use crate::memory::megabytes;

#[derive(Clone, Copy)]
pub struct Codec {
    encoding: Encoding,
    /// One byte can stand for a whole [`Value`], so the size of the bytes is no bound.
    max_items: usize,
}

impl Codec {
    pub fn new(encoding: Encoding, limits: Limits) -> Self {
        Self { encoding, max_items: megabytes(limits.memory_mb) / size_of::<Value>() }
    }

    pub fn encode(self, value: &impl Serialize) -> Result<Vec<u8>, HostError> {
        match self.encoding {
            Encoding::Msgpack => brine_value::to_msgpack(value).map_err(HostError::invalid),
            Encoding::Json => serde_json::to_vec(value).map_err(HostError::invalid),
        }
    }

    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, HostError> {
        let survey = Survey { items_left: &Cell::new(self.max_items), in_key: false };
        match self.encoding {
            Encoding::Msgpack => {
                let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
                reader.set_max_depth(MAX_DEPTH);
                (survey.deserialize(&mut reader)).map_err(HostError::invalid)?;
                brine_value::from_msgpack(bytes).map_err(HostError::invalid)
            }
            // serde_json stops at the same depth by itself.
            Encoding::Json => survey
                .deserialize(&mut serde_json::Deserializer::from_slice(bytes))
                .and_then(|()| serde_json::from_slice(bytes))
                .map_err(HostError::invalid),
        }
    }
}

/// Walks encoded data without building it, and refuses what would be too costly to build.
#[derive(Clone, Copy)]
struct Survey<'a> {
    items_left: &'a Cell<usize>,
    in_key: bool,
}

impl<'de> DeserializeSeed<'de> for Survey<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let too_many = || de::Error::custom("it has too many items (limit `memory_mb`)");
        let left = self.items_left.get().checked_sub(1).ok_or_else(too_many)?;
        self.items_left.set(left);
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Survey<'_> {
    type Value = ();

    fn expecting(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    accept! {
        visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64),
        visit_str(&str), visit_bytes(&[u8])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        // Python has no such key either, and hashing one takes a pass over all of it.
        if self.in_key {
            return Err(de::Error::custom("a mapping cannot be a key"));
        }
        let key = Self { in_key: true, ..self };
        while entries.next_entry_seed(key, self)?.is_some() {}
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    fn codecs() -> [Codec; 2] {
        let limits = Limits { memory_mb: 1, ..Limits::default() };
        [Encoding::Msgpack, Encoding::Json].map(|encoding| Codec::new(encoding, limits))
    }

    fn round_trip(codec: Codec, value: &Value) -> Result<Value, HostError> {
        codec.decode(&codec.encode(value)?)
    }

    #[test]
    fn carries_every_kind_of_data() {
        let value = map! { "z" => vec![1, -2], "a" => 1.5, "é" => Value::Null, "t" => true }.into();
        for codec in codecs() {
            assert_eq!(round_trip(codec, &value).unwrap(), value);
        }
    }

    #[test]
    fn refuses_what_would_outgrow_the_memory_limit() {
        for codec in codecs() {
            let nulls = |count| Value::List(vec![Value::Null; count]);
            assert!(round_trip(codec, &nulls(codec.max_items - 1)).is_ok());
            let error = round_trip(codec, &nulls(codec.max_items)).unwrap_err();
            assert!(error.message.contains("memory_mb"), "{error}");
        }
    }

    #[test]
    fn refuses_deep_nesting() {
        let nested = |depth| (0..depth).fold(Value::Null, |inner, _| Value::List(vec![inner]));
        for codec in codecs() {
            assert!(round_trip(codec, &nested(MAX_DEPTH - 2)).is_ok());
            assert!(round_trip(codec, &nested(MAX_DEPTH + 1)).is_err());
        }
    }

    #[test]
    fn refuses_a_mapping_as_a_key() {
        let value = map! { vec![map! { 1 => 2 }] => 3 }.into();
        let error = round_trip(codecs()[0], &value).unwrap_err();
        assert!(error.message.contains("cannot be a key"), "{error}");
    }
}

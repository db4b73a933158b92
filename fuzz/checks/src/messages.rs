//! The input is one packed message, and is read as that of each role.

use brine_protocol::link::{Admission, FromMinion, Hello, Publication, ToMinion};
use brine_protocol::operator::{Key, Reply, Request};
use brine_value::{MAX_DEPTH, Value};
use brine_wire::packing::{pack, unpack};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn check(input: &[u8]) -> bool {
    if let Some(value) = read::<Value>(input) {
        assert!(value.nests_within(MAX_DEPTH));
    }
    read::<Hello>(input).is_some()
        | read::<Admission>(input).is_some()
        | read::<FromMinion>(input).is_some()
        | read::<ToMinion>(input).is_some()
        | read::<Publication>(input).is_some()
        | read::<Request>(input).is_some()
        | read::<Reply<Key>>(input).is_some()
}

/// Whatever is read can be stored or passed on, and stays the same.
fn read<M: Serialize + DeserializeOwned>(input: &[u8]) -> Option<M> {
    let message: M = unpack(input).ok()?;
    let packed = pack(&message).unwrap();
    assert_eq!(pack(&unpack::<M>(&packed).unwrap()).unwrap(), packed);
    Some(message)
}

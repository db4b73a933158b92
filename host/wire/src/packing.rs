//! A message as bytes: MessagePack, compressed when that pays, behind one byte that says which.

use brine_value::{from_msgpack, to_msgpack};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, check_size};

/// The largest message, unpacked: 64 MiB of content, and room for what is said about it.
pub const MAX_MESSAGE_BYTES: usize = 65 << 20;

const COMPRESS_ABOVE_BYTES: usize = 512;
const PLAIN: u8 = 0;
const LZ4: u8 = 1;

/// LZ4 cannot do better, so a peer that claims more is only after memory.
const MAX_COMPRESSION_RATIO: usize = 255;

pub fn pack(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    let plain = to_msgpack(message)?;
    check_size(plain.len() as u64, MAX_MESSAGE_BYTES)?;
    if plain.len() > COMPRESS_ABOVE_BYTES {
        let compressed = lz4_flex::block::compress_prepend_size(&plain);
        if compressed.len() < plain.len() {
            return Ok([&[LZ4], &compressed[..]].concat());
        }
    }
    Ok([&[PLAIN], &plain[..]].concat())
}

pub fn unpack<M: DeserializeOwned>(packed: &[u8]) -> Result<M, Error> {
    let damaged = |_| Error::Protocol("a message does not decompress");
    match packed.split_first() {
        Some((&PLAIN, plain)) => Ok(from_msgpack(plain)?),
        Some((&LZ4, sized)) => {
            let (size, block) = lz4_flex::block::uncompressed_size(sized).map_err(damaged)?;
            let limit = MAX_MESSAGE_BYTES.min(block.len().saturating_mul(MAX_COMPRESSION_RATIO));
            let size = check_size(size as u64, limit)?;
            Ok(from_msgpack(&lz4_flex::block::decompress(block, size).map_err(damaged)?)?)
        }
        _ => Err(Error::Protocol("a message has an unknown packing")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repetitive_messages_shrink_and_read_back() {
        let message = "a".repeat(1 << 20);
        let packed = pack(&message).unwrap();
        assert!(packed.len() < 8 << 10);
        assert_eq!(unpack::<String>(&packed).unwrap(), message);
    }

    #[test]
    fn a_claimed_size_is_not_believed() {
        let bomb = [LZ4, 0, 0, 0, 1, 0x10, b'a'];
        assert!(matches!(unpack::<String>(&bomb), Err(Error::TooLarge { .. })));
    }

    #[test]
    fn a_message_past_the_limit_is_neither_packed_nor_unpacked() {
        let refused = |error| matches!(error, Error::TooLarge { limit: MAX_MESSAGE_BYTES, .. });
        assert!(pack(&"a".repeat(MAX_MESSAGE_BYTES)).is_err_and(refused));
        let size = (MAX_MESSAGE_BYTES as u32 + 1).to_le_bytes();
        assert!(
            unpack::<String>(&[&[LZ4], &size[..], &vec![0; 1 << 20]].concat()).is_err_and(refused)
        );
    }
}

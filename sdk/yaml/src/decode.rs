//! From a file's bytes to its text.

use std::borrow::Cow;

use crate::Error;

/// Reads UTF-8, or UTF-16 that has a byte order mark. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            Err(Error::after("", "the file is UTF-32; save it as UTF-8"))
        }
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => utf8(rest).map(Cow::Borrowed),
    }
}

fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = bytes.split_at(error.valid_up_to());
        let message = format!("byte 0x{:02x} is not UTF-8; save the file as UTF-8", rest[0]);
        Error::after(&String::from_utf8_lossy(valid), message)
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    const DAMAGED: &str = "this is not valid UTF-16; save the file as UTF-8";
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| Error::after(&text, DAMAGED))?);
    }
    match odd_byte {
        [] => Ok(text),
        _ => Err(Error::after(&text, DAMAGED)),
    }
}

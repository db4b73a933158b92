//! ZMTP's greeting, frames and commands as bytes.

use bytes::{Buf, BufMut, Bytes, BytesMut};

use crate::{Error, check_size};

pub const GREETING_BYTES: usize = 64;

const MORE: u8 = 0b001;
const LONG: u8 = 0b010;
const COMMAND: u8 = 0b100;
const MECHANISM: std::ops::Range<usize> = 12..32;

#[derive(Debug, PartialEq)]
pub enum Frame {
    Message(Bytes),
    /// The empty part that a REQ socket puts before each message.
    Delimiter,
    Command {
        name: Bytes,
        body: Bytes,
    },
}

/// Version 3.0, with the NULL mechanism: security is the session's job.
pub fn greeting() -> [u8; GREETING_BYTES] {
    let mut greeting = [0; GREETING_BYTES];
    greeting[0] = 0xff;
    greeting[9] = 0x7f;
    greeting[10] = 3;
    greeting[MECHANISM][..4].copy_from_slice(b"NULL");
    greeting
}

/// Refuses as soon as the bytes so far cannot start a greeting.
pub fn check_greeting(so_far: &[u8]) -> Result<(), Error> {
    let holds = |at: usize, test: fn(&u8) -> bool| so_far.get(at).is_none_or(test);
    let is_zmtp_3 = holds(0, |first| *first == 0xff)
        && holds(9, |last| last & 1 == 1)
        && holds(10, |major| *major >= 3);
    match so_far.get(MECHANISM) {
        _ if !is_zmtp_3 => Err(Error::Protocol("this is not ZMTP 3")),
        Some(theirs) if *theirs != greeting()[MECHANISM] => {
            Err(Error::Protocol("only ZMTP's NULL mechanism is spoken here"))
        }
        _ => Ok(()),
    }
}

/// Takes a frame off the front of `input`, if all of it is there. Its size is checked as soon as
/// it is announced, and no room is set aside on the strength of that.
pub fn decode(input: &mut BytesMut, limit: usize) -> Result<Option<Frame>, Error> {
    let Some((&flags, rest)) = input.split_first() else {
        return Ok(None);
    };
    match (flags, rest.first()) {
        (MORE, None) => return Ok(None),
        (MORE, Some(0)) => {
            input.advance(2);
            return Ok(Some(Frame::Delimiter));
        }
        _ => {}
    }
    if flags & !(LONG | COMMAND) != 0 {
        let multipart = flags & MORE != 0;
        let problem = if multipart { "a message has several parts" } else { "unknown frame flags" };
        return Err(Error::Protocol(problem));
    }
    let header = match flags & LONG {
        0 => rest.first().map(|size| (2, u64::from(*size))),
        _ => rest.first_chunk().map(|size| (9, u64::from_be_bytes(*size))),
    };
    let Some((header_size, size)) = header else {
        return Ok(None);
    };
    let size = check_size(size, limit)?;
    if input.len() < header_size + size {
        return Ok(None);
    }
    input.advance(header_size);
    let mut body = input.split_to(size).freeze();
    Ok(Some(match flags & COMMAND {
        0 => Frame::Message(body),
        _ => Frame::Command { name: take_sized(&mut body, 1)?, body },
    }))
}

pub fn put_message(output: &mut BytesMut, body: &[u8]) {
    put_frame(output, 0, body);
}

/// A part that another follows.
pub fn put_part(output: &mut BytesMut, body: &[u8]) {
    put_frame(output, MORE, body);
}

pub fn put_command(output: &mut BytesMut, name: &str, body: &[u8]) {
    put_frame(output, COMMAND, &[&[name.len() as u8], name.as_bytes(), body].concat());
}

fn put_frame(output: &mut BytesMut, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(size) => output.put_slice(&[flags, size]),
        Err(_) => {
            output.put_u8(flags | LONG);
            output.put_u64(body.len() as u64);
        }
    }
    output.put_slice(body);
}

/// The body of a `READY` command.
pub fn ready(socket_type: &str) -> Vec<u8> {
    let size = (socket_type.len() as u32).to_be_bytes();
    [b"\x0bSocket-Type", &size[..], socket_type.as_bytes()].concat()
}

pub fn socket_type(mut ready: Bytes) -> Result<Bytes, Error> {
    loop {
        let (name, value) = (take_sized(&mut ready, 1)?, take_sized(&mut ready, 4)?);
        if name.eq_ignore_ascii_case(b"Socket-Type") {
            return Ok(value);
        }
    }
}

/// Takes a length of `width` bytes, and then that many bytes.
fn take_sized(input: &mut Bytes, width: usize) -> Result<Bytes, Error> {
    let size = input.try_get_uint(width).ok().filter(|size| *size <= input.len() as u64);
    Ok(input.split_to(size.ok_or(Error::Protocol("a command is cut short"))? as usize))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_huge_frame_is_refused_by_its_header() {
        let mut input = BytesMut::from(&[LONG, 0, 0, 1, 0, 0, 0, 0, 0][..]);
        assert!(matches!(
            decode(&mut input, 1024),
            Err(Error::TooLarge { size: 0x100_0000_0000, .. })
        ));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn frames_survive_any_split(bodies in vec(vec(any::<u8>(), 0..400), 1..4), step in 1..50_usize) {
            let mut stream = BytesMut::new();
            bodies.iter().for_each(|body| put_message(&mut stream, body));
            let (mut input, mut frames) = (BytesMut::new(), Vec::new());
            for piece in stream.chunks(step) {
                input.put_slice(piece);
                frames.extend(std::iter::from_fn(|| decode(&mut input, 400).unwrap()));
            }
            let expected: Vec<_> = bodies.into_iter().map(|body| Frame::Message(body.into())).collect();
            prop_assert_eq!(frames, expected);
        }

        #[test]
        fn garbage_yields_no_more_than_it_holds(bytes in vec(0..8_u8, 0..40)) {
            let mut input = BytesMut::from(&bytes[..]);
            while let Ok(Some(frame)) = decode(&mut input, 16) {
                let size = match frame {
                    Frame::Message(body) => body.len(),
                    Frame::Delimiter => 0,
                    Frame::Command { body, .. } => socket_type(body).map_or(0, |kind| kind.len()),
                };
                prop_assert!(size <= 16);
            }
        }
    }
}

//! The input is all that a device sends: a hello, and then replies in either framing.

use brine_xml::framing::{Decoder, Framing};

use crate::however_split;

pub fn check(input: &[u8]) -> bool {
    let mut is_accepted = false;
    for framing in [Framing::Marker, Framing::Chunks] {
        let (messages, is_sound) = however_split(input, |size| decode(input, size, framing));
        assert!(messages.iter().map(Vec::len).sum::<usize>() <= input.len());
        let readable = messages.iter().filter(|message| reads_back(message, framing)).count();
        is_accepted |= is_sound && readable > 1 && readable == messages.len();
    }
    is_accepted
}

/// The messages, and whether all that followed them was in order.
fn decode(stream: &[u8], size: usize, framing: Framing) -> (Vec<Vec<u8>>, bool) {
    let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
    for piece in stream.chunks(size) {
        decoder.feed(piece).unwrap();
        loop {
            match decoder.next(if messages.is_empty() { Framing::Marker } else { framing }) {
                Ok(Some(message)) => messages.push(message),
                Ok(None) => break,
                Err(_) => return (messages, false),
            }
        }
    }
    (messages, true)
}

/// A rollback sends a device what it has sent, which must arrive as one message, and unchanged.
fn reads_back(message: &[u8], framing: Framing) -> bool {
    let Ok(element) = brine_xml::parse(&String::from_utf8_lossy(message)) else { return false };
    for written in [format!("{element}"), format!("{element:#}")] {
        assert_eq!(brine_xml::parse(&written).unwrap(), element, "{written}");
        let stream = [Framing::Marker.frame(""), framing.frame(&written)].concat();
        assert_eq!(decode(&stream, usize::MAX, framing), (vec![vec![], written.into()], true));
    }
    for child in element.into_children() {
        assert_eq!(brine_xml::parse(&child.to_string()).unwrap(), child);
    }
    true
}

//! Where one document ends and the next begins, in a stream of them (RFC 6242).

use brine_sdk::{Context, Result, bail, ensure};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const END_MARKER: &[u8] = b"]]>]]>";
const END_OF_CHUNKS: &[u8] = b"\n##\n";
/// `\n#4294967295\n`
const LONGEST_CHUNK_HEADER: usize = 13;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Framing {
    /// Of NETCONF 1.0, and of every hello.
    #[default]
    Marker,
    Chunks,
}

#[derive(Default)]
pub struct Decoder {
    unread: Vec<u8>,
    /// The start of the next message.
    message: Vec<u8>,
}

impl Framing {
    pub fn frame(self, message: &str) -> Vec<u8> {
        match self {
            Self::Marker => [message.as_bytes(), END_MARKER].concat(),
            Self::Chunks => format!("\n#{}\n{message}\n##\n", message.len()).into_bytes(),
        }
    }
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let size = self.message.len() + self.unread.len() + bytes.len();
        ensure!(size <= MAX_MESSAGE_BYTES, "a reply is larger than {} MB", MAX_MESSAGE_BYTES >> 20);
        self.unread.extend_from_slice(bytes);
        Ok(())
    }

    /// The framing may change between messages, with bytes of the next one already fed.
    pub fn next(&mut self, framing: Framing) -> Result<Option<Vec<u8>>> {
        let is_whole = match framing {
            Framing::Marker => self.read_to_marker(),
            Framing::Chunks => self.read_chunks()?,
        };
        Ok(is_whole.then(|| std::mem::take(&mut self.message)))
    }

    fn read_to_marker(&mut self) -> bool {
        let found = self.unread.windows(END_MARKER.len()).position(|bytes| bytes == END_MARKER);
        let certain = found.unwrap_or(self.unread.len().saturating_sub(END_MARKER.len()));
        self.message.extend(self.unread.drain(..certain));
        found.inspect(|_| drop(self.unread.drain(..END_MARKER.len()))).is_some()
    }

    fn read_chunks(&mut self) -> Result<bool> {
        let mut rest = &self.unread[..];
        let is_whole = loop {
            // Some devices end their hello with a line break of its own.
            while let [b'\r', after @ ..] | [b'\n', after @ ..] = rest
                && matches!(after.first(), Some(b'\n' | b'\r'))
            {
                rest = after;
            }
            if let Some(after) = rest.strip_prefix(END_OF_CHUNKS) {
                rest = after;
                break true;
            }
            let Some((chunk, after)) = split_chunk(rest)? else {
                break false;
            };
            self.message.extend_from_slice(chunk);
            rest = after;
        };
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(is_whole)
    }
}

/// The first chunk and what follows it, once all of it is there.
fn split_chunk(bytes: &[u8]) -> Result<Option<(&[u8], &[u8])>> {
    const BROKEN: &str = "the device's reply is not framed as NETCONF 1.1 demands";
    let Some(end) = bytes.iter().take(LONGEST_CHUNK_HEADER).skip(1).position(|b| *b == b'\n')
    else {
        ensure!(bytes.len() < LONGEST_CHUNK_HEADER, "{BROKEN}");
        return Ok(None);
    };
    let [b'\n', b'#', digits @ ..] = &bytes[..=end] else {
        bail!("{BROKEN}");
    };
    ensure!(matches!(digits.first(), Some(b'1'..=b'9')), "{BROKEN}");
    let size = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    Ok(bytes[end + 2..].split_at_checked(size.context(BROKEN)?))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const PIECES: [&str; 9] = ["<a>", "]]", "]>x", "\n", "\n#", "\n##\n", "\n#3\n", "żółw", "7"];

    fn text(random: &mut Rng) -> String {
        (0..random.usize(1..12)).map(|_| random.choice(PIECES).unwrap()).chain(["."]).collect()
    }

    fn pieces<'a>(random: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
        let longest = random.choice([1, 4, 1000]).unwrap();
        let next = || bytes.split_off(..random.usize(1..=longest).min(bytes.len().max(1)));
        std::iter::from_fn(next).collect()
    }

    /// The first message is a hello.
    fn decode(reads: &[&[u8]], framing: Framing) -> Result<Vec<Vec<u8>>> {
        let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
        for read in reads {
            decoder.feed(read)?;
            while let Some(message) =
                decoder.next(if messages.is_empty() { Framing::Marker } else { framing })?
            {
                messages.push(message);
            }
        }
        Ok(messages)
    }

    #[test]
    fn messages_survive_any_chunks_and_any_reads() {
        let mut random = Rng::with_seed(6242);
        for framing in [Framing::Marker, Framing::Chunks].repeat(500) {
            let sent: Vec<_> = (0..4).map(|_| text(&mut random)).collect();
            let mut stream = Framing::Marker.frame(&sent[0]);
            if framing == Framing::Chunks {
                stream.extend(random.choice(["", "\n", "\r\n"]).unwrap().bytes());
            }
            for message in &sent[1..] {
                if framing == Framing::Marker || random.bool() {
                    stream.extend(framing.frame(message));
                    continue;
                }
                for chunk in pieces(&mut random, message.as_bytes()) {
                    stream.extend([format!("\n#{}\n", chunk.len()).as_bytes(), chunk].concat());
                }
                stream.extend(END_OF_CHUNKS);
            }
            let received = decode(&pieces(&mut random, &stream), framing).unwrap();
            assert_eq!(received, sent.iter().map(String::as_bytes).collect::<Vec<_>>());
        }
    }

    #[test]
    fn noise_reads_the_same_however_it_arrives() {
        let mut random = Rng::with_seed(6241);
        for _ in 0..2000 {
            let stream = Framing::Marker.frame("hello").into_iter();
            let stream: Vec<_> = stream.chain(text(&mut random).bytes()).collect();
            let at_once = decode(&[&stream], Framing::Chunks);
            assert_eq!(decode(&pieces(&mut random, &stream), Framing::Chunks), at_once);
        }
    }

    #[test]
    fn a_bad_chunk_header_is_refused() {
        for header in ["\n#0\n", "\n#01\n", "\n#+1\n", "\n#\n", "\n#1x\n", "<rpc-reply/>]]>]]>"] {
            assert!(decode(&[b"]]>]]>", header.as_bytes()], Framing::Chunks).is_err(), "{header}");
        }
    }

    #[test]
    fn a_netconf_message_is_limited() {
        let mut decoder = Decoder::default();
        let chunk = [b"\n#1048576\n", &vec![b'x'; 1 << 20][..]].concat();
        for _ in 1..MAX_MESSAGE_BYTES >> 20 {
            decoder.feed(&chunk).unwrap();
            assert_eq!(decoder.next(Framing::Chunks).unwrap(), None);
        }
        assert!(decoder.feed(&chunk).unwrap_err().to_string().contains("larger than 64 MB"));
    }
}

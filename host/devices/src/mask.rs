//! Blanking out passwords in what a device sends back.

/// Each byte of a password becomes this, so that lengths in a protocol's framing stay true.
const BLANK: u8 = b'*';

/// Works on a stream, in which a password may be split across reads.
#[derive(Default)]
pub struct Mask {
    hidden: Vec<Vec<u8>>,
    /// The end of the stream so far, if a password might start in it.
    undecided: Vec<u8>,
}

impl Mask {
    pub fn new(hidden: Vec<Vec<u8>>) -> Self {
        let mut mask = Self::default();
        mask.hide(hidden);
        mask
    }

    pub fn hide(&mut self, more: Vec<Vec<u8>>) {
        let hidden = &mut self.hidden;
        hidden.extend(more.into_iter().filter(|secret| !secret.is_empty()));
        // One password may be part of another.
        hidden.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        hidden.dedup();
    }

    pub fn forget(&mut self) {
        self.hidden.clear();
    }

    pub fn whole(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut at = 0;
        while at < bytes.len() {
            at += self.blank_start(&mut bytes[at..]);
        }
        bytes
    }

    pub fn text(&self, text: String) -> String {
        String::from_utf8_lossy(&self.whole(text.into_bytes())).into_owned()
    }

    /// Returns as much as is certain.
    pub fn feed(&mut self, more: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.undecided);
        bytes.extend_from_slice(more);
        let mut at = 0;
        while at < bytes.len() && !self.may_continue(&bytes[at..]) {
            at += self.blank_start(&mut bytes[at..]);
        }
        self.undecided = bytes.split_off(at);
        bytes
    }

    pub fn is_undecided(&self) -> bool {
        !self.undecided.is_empty()
    }

    /// For when nothing more is coming.
    pub fn flush(&mut self) -> Vec<u8> {
        let rest = std::mem::take(&mut self.undecided);
        self.whole(rest)
    }

    fn may_continue(&self, end: &[u8]) -> bool {
        self.hidden.iter().any(|secret| secret.len() > end.len() && secret.starts_with(end))
    }

    /// Returns how far to move on.
    fn blank_start(&self, bytes: &mut [u8]) -> usize {
        let found = self.hidden.iter().find(|secret| bytes.starts_with(secret));
        found.map(Vec::len).inspect(|length| bytes[..*length].fill(BLANK)).unwrap_or(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_blanked_wherever_the_stream_is_cut() {
        let stream = b"aab1 aaab12 aab aa";
        for size in 1..=stream.len() {
            let mut mask = Mask::new(vec![b"aab1".to_vec(), b"aab12".to_vec(), Vec::new()]);
            let mut shown: Vec<_> = stream.chunks(size).flat_map(|read| mask.feed(read)).collect();
            shown.extend(mask.flush());
            assert_eq!(String::from_utf8(shown).unwrap(), "**** a***** aab aa");
        }
    }
}

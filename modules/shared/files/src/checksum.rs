//! Digests of files. Any but SHA-256 takes `call:hashutil.digest_file`.

use brine_sdk::calls::Call;
use brine_sdk::{Context, Result, ensure, files};

use crate::path::basename;

/// Each algorithm, with the number of digits in its digest.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

#[derive(Clone, Debug, PartialEq)]
pub struct Checksum {
    pub algorithm: &'static str,
    /// In lower case.
    pub digits: String,
}

impl Checksum {
    /// Reads digits alone, or as in `sha256=HEX` and `sha256:HEX`.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, digits) = text.split_once([':', '=']).unwrap_or(("", text));
        let (name, digits) = (name.trim(), digits.trim());
        ensure!(digits.chars().all(|c| c.is_ascii_hexdigit()), "a digest has only hex digits");
        let length = digits.len();
        let known = ALGORITHMS.iter().find(|(_, known)| *known == length);
        let (algorithm, _) =
            known.with_context(|| format!("no known digest has {length} digits"))?;
        let is_meant = name.is_empty() || name.eq_ignore_ascii_case(algorithm);
        ensure!(is_meant, "a digest of {length} digits is {algorithm}, not {name}");
        Ok(Self { algorithm, digits: digits.to_ascii_lowercase() })
    }

    /// From a file such as `SHA256SUMS`: the digest of the first of `names` that it lists, or its
    /// only digest.
    pub fn find_in(listing: &str, names: &[&str]) -> Result<Self> {
        let entries: Vec<_> = listing.lines().filter_map(entry).collect();
        let of = |name: &&str| {
            let is_it = |word: &&str| word == name || basename(word) == *name;
            entries.iter().find(|(_, words)| words.iter().any(is_it))
        };
        let found = names.iter().find_map(of).or(entries.first().filter(|_| entries.len() == 1));
        let (checksum, _) = found.with_context(|| {
            format!("it has no digest for {}; source_hash_name picks a line", names.join(" or "))
        })?;
        Ok(checksum.clone())
    }

    pub fn fits(&self, path: &str) -> Result<bool> {
        Ok(digest(path, self.algorithm)? == self.digits)
    }
}

pub fn digest(path: &str, algorithm: &str) -> Result<String> {
    match algorithm {
        "sha256" => files::sha256(path).map(hex::encode),
        other => Call::new("hashutil.digest_file").arg(path).arg(other).run(),
    }
}

/// A line's digest and its words, in GNU's form or in BSD's.
fn entry(line: &str) -> Option<(Checksum, Vec<&str>)> {
    let words: Vec<_> =
        line.split(|c: char| c.is_whitespace() || "\u{feff}*()=".contains(c)).collect();
    Some((words.iter().find_map(|word| Checksum::parse(word).ok())?, words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_read_in_each_common_form() {
        let (one, two) = ("a".repeat(64), "B".repeat(64));
        for listing in [
            format!("{one}  other.tgz\n{two}  app.tgz\n"),
            format!("\u{feff}{two} *./dist/app.tgz\r\n{one} *my-app.tgz"),
            format!("SHA256 (other.tgz) = {one}\nSHA256 (app.tgz) = {two}\n"),
            format!("# app\nsha256={two}"),
        ] {
            let found = Checksum::find_in(&listing, &["app.tgz"]).unwrap();
            assert_eq!((found.algorithm, found.digits), ("sha256", "b".repeat(64)), "{listing}");
        }
        let unrelated = format!("{one}  x\n{two}  y\n");
        assert!(Checksum::find_in(&unrelated, &["app.tgz"]).is_err());
        assert!(Checksum::parse(&format!("md5={one}")).is_err());
    }
}

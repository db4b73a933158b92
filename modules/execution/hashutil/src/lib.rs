//! The `hashutil` module.

mod algorithm;

/// Digests, HMACs and base64, of text and of files.
#[brine_sdk::module(requests = [
    "read:/",
    // For `base64_decodefile` alone.
    "write:/",
])]
mod hashutil {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use brine_files::whole;
    use brine_sdk::{Context, Result, Value, files};

    use crate::algorithm;

    /// What fills a line of 76 characters.
    const BYTES_PER_LINE: usize = 57;

    /// Return the digest of text: md5, sha1, sha224, sha256, sha384 or sha512.
    ///
    ///     brine '*' hashutil.digest 'some text' sha256
    #[function(read_only)]
    pub fn digest(#[sensitive] instr: &str, #[default("md5")] checksum: &str) -> Result<String> {
        algorithm::digest(checksum, &mut instr.as_bytes()).map(hex::encode)
    }

    /// Return the digest of a file.
    #[function(read_only)]
    pub fn digest_file(infile: &str, #[default("md5")] checksum: &str) -> Result<String> {
        Ok(hex::encode(match checksum {
            "sha256" => files::sha256(infile)?,
            other => algorithm::digest(other, &mut files::open(infile)?)?,
        }))
    }

    /// Return the MD5 digest of text.
    #[function(read_only)]
    pub fn md5_digest(#[sensitive] instr: &str) -> Result<String> {
        digest(instr, "md5")
    }

    /// Return the SHA-256 digest of text.
    #[function(read_only)]
    pub fn sha256_digest(#[sensitive] instr: &str) -> Result<String> {
        digest(instr, "sha256")
    }

    /// Return the SHA-512 digest of text.
    #[function(read_only)]
    pub fn sha512_digest(#[sensitive] instr: &str) -> Result<String> {
        digest(instr, "sha512")
    }

    /// Encode text as base64, on one line.
    #[function(read_only)]
    pub fn base64_b64encode(instr: &str) -> String {
        BASE64_STANDARD.encode(instr)
    }

    /// Encode text as base64, in lines of 76 characters.
    #[function(read_only)]
    pub fn base64_encodestring(instr: &str) -> String {
        in_lines(instr.as_bytes())
    }

    /// Encode a file as base64, in lines of 76 characters.
    #[function(read_only)]
    pub fn base64_encodefile(fname: &str) -> Result<String> {
        Ok(in_lines(&whole::file(fname)?))
    }

    /// Decode base64, to text if it is UTF-8 and else to bytes.
    #[function(read_only, alias = "base64_decodestring")]
    pub fn base64_b64decode(instr: &str) -> Result<Value> {
        let text = String::from_utf8(decode(instr)?);
        Ok(text.map_or_else(|other| Value::Bytes(other.into_bytes()), Value::Str))
    }

    /// Decode base64 into a file.
    pub fn base64_decodefile(#[sensitive] instr: &str, outfile: &str) -> Result<bool> {
        files::write(outfile, decode(instr)?).map(|()| true)
    }

    /// Return the HMAC-SHA256 of text, in hex.
    #[function(read_only)]
    pub fn hmac_compute(string: &str, #[sensitive] shared_secret: &str) -> Result<String> {
        algorithm::hmac("sha256", shared_secret, string).map(hex::encode)
    }

    /// Report whether `challenge_hmac`, in base64, is the HMAC-SHA256 of text.
    #[function(read_only)]
    pub fn hmac_signature(
        string: &str,
        #[sensitive] shared_secret: &str,
        #[sensitive] challenge_hmac: &str,
    ) -> Result<bool> {
        let right = BASE64_STANDARD.encode(algorithm::hmac("sha256", shared_secret, string)?);
        Ok(equal_in_constant_time(&right, challenge_hmac))
    }

    /// Report whether a webhook's signature, such as sha256=HEX, is that of its body.
    #[function(read_only)]
    pub fn github_signature(
        string: &str,
        #[sensitive] shared_secret: &str,
        #[sensitive] challenge_hmac: &str,
    ) -> Result<bool> {
        let parts = challenge_hmac.split_once('=');
        let (name, given) = parts.context("a signature has the form sha256=HEX")?;
        let right = hex::encode(algorithm::hmac(name, shared_secret, string)?);
        Ok(equal_in_constant_time(&right, given))
    }

    fn in_lines(bytes: &[u8]) -> String {
        let line = |piece| BASE64_STANDARD.encode(piece) + "\n";
        bytes.chunks(BYTES_PER_LINE).map(line).collect()
    }

    fn decode(text: &str) -> Result<Vec<u8>> {
        let joined: String = text.split_ascii_whitespace().collect();
        // The library's message would quote a part of the text.
        let bytes = BASE64_STANDARD.decode(joined).ok();
        bytes.context("the text is not base64: it has a stray character, or is cut short")
    }

    fn equal_in_constant_time(one: &str, other: &str) -> bool {
        let pairs = one.bytes().zip(other.bytes());
        one.len() == other.len() && pairs.fold(0, |seen, (a, b)| seen | (a ^ b)) == 0
    }
}

#[cfg(test)]
mod tests {
    use brine_files::whole;
    use brine_sdk::testing::Host;

    use crate::hashutil;

    #[test]
    fn a_file_past_the_limit_is_not_encoded() {
        let _host = Host::new(&hashutil::MODULE).file("/large", vec![0; whole::MAX_BYTES + 1]);
        let refusal = hashutil::base64_encodefile("/large").unwrap_err();
        assert_eq!(refusal.to_string(), "/large is larger than 32 MiB");
    }
}

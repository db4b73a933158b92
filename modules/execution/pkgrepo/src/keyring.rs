//! A repository's public key, in a file for apt.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use brine_sdk::{Context, Result, ensure, files};

use crate::plan::Plan;

const BEGINNING: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

/// apt reads a file ending in `.asc` as text, and any other as binary.
pub fn provide(plan: &mut Plan, path: &str, key: Vec<u8>) -> Result<()> {
    let text = str::from_utf8(&key).ok().filter(|text| text.contains(BEGINNING));
    let content = match text {
        Some(_) if path.ends_with(".asc") => key,
        Some(text) => dearmor(text)?,
        None => {
            // Every OpenPGP packet starts so, and no web page does.
            let is_packet =
                key.first().is_some_and(|tag| tag & 0x80 != 0) && str::from_utf8(&key).is_err();
            ensure!(is_packet, "the key is no OpenPGP key");
            ensure!(!path.ends_with(".asc"), "the key is binary, so its file must end in .gpg");
            key
        }
    };
    if !files::exists(path)? || files::read(path)? != content {
        plan.write(path, content);
    }
    Ok(())
}

fn dearmor(text: &str) -> Result<Vec<u8>> {
    let mut packets = Vec::new();
    for block in text.split(BEGINNING).skip(1) {
        let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with("-----"));
        // Headers have a colon, and the checksum starts with an equals sign.
        let data: String = lines
            .filter(|line| !line.contains(':') && !(line.starts_with('=') && line.len() == 5))
            .collect();
        packets.extend(
            BASE64.decode(data).ok().filter(|it| !it.is_empty()).context("the key is damaged")?,
        );
    }
    Ok(packets)
}

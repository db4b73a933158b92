//! A repository's public key, in a file for apt.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use brine_sdk::{Context, Result, bail, files};

use crate::plan::Plan;

const BEGINNING: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

/// apt reads a file ending in `.asc` as text, and any other as binary.
pub fn provide(plan: &mut Plan, path: &str, key: Vec<u8>) -> Result<()> {
    let is_text = str::from_utf8(&key).is_ok();
    let packets = packets_of(key.clone())?;
    let content = match path.ends_with(".asc") {
        true if is_text => key,
        true => armor(&packets).into(),
        false => packets,
    };
    if !files::exists(path)? || files::read(path)? != content {
        plan.write(path, content);
    }
    Ok(())
}

/// Of keys in either form.
pub fn packets_of(keys: Vec<u8>) -> Result<Vec<u8>> {
    match str::from_utf8(&keys) {
        Ok(text) if text.contains(BEGINNING) => dearmor(text),
        // Every OpenPGP packet starts so, and no web page does.
        Err(_) if keys[0] & 0x80 != 0 => Ok(keys),
        _ => bail!("the key is no OpenPGP key"),
    }
}

fn armor(packets: &[u8]) -> String {
    let lines = String::from_iter(packets.chunks(48).map(|chunk| BASE64.encode(chunk) + "\n"));
    let checksum = BASE64.encode(&crc24(packets).to_be_bytes()[1..]);
    format!("{BEGINNING}\n\n{lines}={checksum}\n{}\n", BEGINNING.replace("BEGIN", "END"))
}

/// Optional by RFC 4880 (6.1), but without it GnuPG 2.2 can miss the end of the data.
fn crc24(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| if crc & 0x80_0000 == 0 { crc << 1 } else { (crc << 1) ^ 0x186_4cfb };
    bytes.iter().fold(0xb7_04ce, |crc, byte| (0..8).fold(crc ^ (u32::from(*byte) << 16), shift))
}

fn dearmor(text: &str) -> Result<Vec<u8>> {
    let mut packets = Vec::new();
    for block in text.split(BEGINNING).skip(1) {
        let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with("-----"));
        // Headers have a colon, and the checksum starts with an equals sign.
        let data: String = lines
            .filter(|line| !(line.contains(':') || (line.starts_with('=') && line.len() == 5)))
            .collect();
        packets.extend(
            BASE64.decode(data).ok().filter(|it| !it.is_empty()).context("the key is damaged")?,
        );
    }
    Ok(packets)
}

//! `keyid` and `keyserver`: a key that is fetched by its id, and checked against it.

use brine_files::source::Request;
use brine_sdk::{Context, Result, bail, files};
use sha1::{Digest, Sha1};

use crate::keyring::packets_of;

/// The tag of the packet that starts a key.
const PRIMARY_KEY: u8 = 6;

/// The keys with these ids, from the file `keyring` if it has them, or else from the server.
pub fn keys(ids: &[String], server: &str, keyring: &str) -> Result<Vec<u8>> {
    let held = match files::exists(keyring)? {
        true => packets_of(files::read(keyring)?).unwrap_or_default(),
        false => Vec::new(),
    };
    let mut keys = Vec::new();
    for id in ids {
        let id = normal(id)?;
        let key = match select(&held, &id) {
            Some(key) => key,
            None => {
                let url = format!("{}/pks/lookup?op=get&options=mr&search=0x{id}", address(server));
                let answer = Request::unverified(&url.into(), "").find("")?.bytes()?;
                select(&packets_of(answer)?, &id)
                    .with_context(|| format!("the keyserver's answer has no key {id}"))?
            }
        };
        keys.extend(key);
    }
    Ok(keys)
}

/// YAML reads `0x5a16e7281be7a449` as a number, which arrives in decimal.
fn normal(id: &str) -> Result<String> {
    let digits = id.trim_start_matches("0x").replace(' ', "").to_ascii_lowercase();
    match (digits.len(), digits.parse::<u64>()) {
        (8 | 16 | 40, _) if digits.chars().all(|c| c.is_ascii_hexdigit()) => Ok(digits),
        (17..=20, Ok(number)) => Ok(format!("{number:016x}")),
        _ => bail!("keyid has 8, 16 or 40 hex digits, in quotes; '{id}' has not"),
    }
}

fn address(server: &str) -> String {
    match server.trim_end_matches('/').split_once("://") {
        Some(("hkp", host)) if host.contains(':') => format!("http://{host}"),
        Some(("hkp", host)) => format!("http://{host}:11371"),
        Some(("hkps", host)) => format!("https://{host}"),
        Some((scheme, host)) => format!("{scheme}://{host}"),
        None if server.contains(':') => format!("http://{server}"),
        None => format!("https://{server}"),
    }
}

/// The packets of the one key that has this id. Anyone can attach a subkey to a key of their own,
/// so only a primary key's id counts.
fn select(mut packets: &[u8], id: &str) -> Option<Vec<u8>> {
    let mut selected = Vec::new();
    while !packets.is_empty() {
        let (tag, body, rest) = split_packet(packets)?;
        if tag == PRIMARY_KEY && !selected.is_empty() {
            break;
        }
        if !selected.is_empty() || (tag == PRIMARY_KEY && fingerprint(body)?.ends_with(id)) {
            selected.extend(&packets[..packets.len() - rest.len()]);
        }
        packets = rest;
    }
    Some(selected).filter(|selected| !selected.is_empty())
}

/// Of a version 4 key (RFC 4880, 12.2).
fn fingerprint(body: &[u8]) -> Option<String> {
    let length = u16::try_from(body.len()).ok()?.to_be_bytes();
    Some(hex::encode(Sha1::digest([&[0x99], &length[..], body].concat())))
}

/// The first packet's tag and body, and what follows it (RFC 4880, 4.2).
fn split_packet(packets: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let (tag, length, rest) = match packets {
        [first @ 0xc0..=0xff, short @ 0..192, rest @ ..] => {
            (first & 0x3f, usize::from(*short), rest)
        }
        [first @ 0xc0..=0xff, high @ 192..224, low, rest @ ..] => {
            (first & 0x3f, number(&[high - 192, *low]) + 192, rest)
        }
        [first @ 0xc0..=0xff, 255, rest @ ..] => (first & 0x3f, number(rest.get(..4)?), &rest[4..]),
        [first @ 0x80..0xc0, rest @ ..] if first & 3 != 3 => {
            let (length, rest) = rest.split_at_checked(1 << (first & 3))?;
            (first >> 2 & 0xf, number(length), rest)
        }
        _ => return None,
    };
    let (body, rest) = rest.split_at_checked(length)?;
    Some((tag, body, rest))
}

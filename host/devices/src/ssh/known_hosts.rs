//! Host keys, in OpenSSH's files.
//!
//! russh's own reader knows no wildcards, revocations or tabs, takes an unreadable file for an
//! empty one, and takes a key of another type for a new host's.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_model::private;
use brine_value::glob;
use ring::hmac;
use russh::keys::{Algorithm, HashAlg, PublicKey};

use crate::settings::{Address, Ssh};
use crate::{Result, failed};

const SYSTEM_FILE: &str = "/etc/ssh/ssh_known_hosts";

/// What is known of one host.
pub struct KnownHost {
    address: Address,
    entries: Vec<Entry>,
    /// Where its key belongs.
    file: PathBuf,
    accept_new: bool,
}

struct Entry {
    algorithm: String,
    key: Vec<u8>,
    revoked: bool,
    /// The file and the line.
    place: String,
}

impl KnownHost {
    /// `learned` is Brine's own file, which a `known_hosts` in the pillar replaces with the others.
    pub fn look_up(address: Address, ssh: &Ssh, learned: &Path) -> Result<Self> {
        let file = ssh.known_hosts.as_deref().unwrap_or(learned).to_owned();
        let users = std::env::home_dir().map(|home| home.join(".ssh/known_hosts"));
        let usual = users.into_iter().chain([SYSTEM_FILE.into()]);
        let mut entries = Vec::new();
        for file in usual.filter(|_| ssh.known_hosts.is_none()).chain([file.clone()]) {
            let read = File::open(&file).and_then(|mut opened| {
                opened.lock_shared()?;
                text_of(&mut opened)
            });
            match read {
                Ok(text) => entries.extend(entries_for(&address, &text, &file)?),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(failed(format!("{}: {error}", file.display()))),
            }
        }
        Ok(Self { address, entries, file, accept_new: ssh.accept_new })
    }

    /// A host with several keys must be asked for one that is known.
    pub fn has_key_for(&self, algorithm: &Algorithm) -> bool {
        let rsa = Algorithm::Rsa { hash: None };
        let name = if algorithm.clone().is_rsa() { rsa.as_str() } else { algorithm.as_str() };
        self.entries.iter().any(|entry| !entry.revoked && entry.algorithm == name)
    }

    pub fn check(mut self, key: &PublicKey) -> Result<()> {
        if self.knows(key)? {
            return Ok(());
        }
        let (address, file) = (self.address.clone(), self.file.display().to_string());
        if !self.accept_new {
            return Err(failed(format!(
                "the host key of {address} is not known ({}): add it to {file}, or set \
                 `host_key_policy: accept-new` in the `proxy` pillar",
                describe(key)
            )));
        }
        let unwritable = |error| failed(format!("cannot record a host key in {file}: {error}"));
        let (mut locked, text) = open_to_append(&self.file).map_err(unwritable)?;
        // Another session may have met this host meanwhile.
        self.entries = entries_for(&address, &text, &self.file)?;
        if !self.knows(key)? {
            let start = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            let line =
                format!("{start}{} {}\n", name_of(&address), key.to_openssh().map_err(failed)?);
            locked.write_all(line.as_bytes()).map_err(unwritable)?;
            tracing::info!("recorded the host key of {address} ({}) in {file}", describe(key));
        }
        Ok(())
    }

    /// No if the host is new; an error if it is known by other keys.
    fn knows(&self, key: &PublicKey) -> Result<bool> {
        let (address, bytes) = (&self.address, key.to_bytes().map_err(failed)?);
        let (revoked, valid): (Vec<_>, Vec<_>) = self.entries.iter().partition(|e| e.revoked);
        if let Some(Entry { place, .. }) = revoked.iter().find(|entry| entry.key == bytes) {
            return Err(failed(format!("the host key of {address} is revoked in {place}")));
        }
        match valid.first() {
            None => Ok(false),
            Some(_) if valid.iter().any(|entry| entry.key == bytes) => Ok(true),
            Some(Entry { place, .. }) => Err(failed(format!(
                "the host key of {address} has changed, to {}. If the device was replaced, remove \
                 the old key from {place}; if not, someone may be posing as it",
                describe(key)
            ))),
        }
    }
}

fn open_to_append(path: &Path) -> io::Result<(File, String)> {
    // Whoever could write there could pose as a device.
    path.parent().map(private::create_dir).transpose()?;
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    file.lock()?;
    let text = text_of(&mut file)?;
    Ok((file, text))
}

fn text_of(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // Read as empty, it would let a changed key pass for a new one.
    if bytes.contains(&0) {
        return Err(io::Error::other("it is UTF-16 or binary: save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn entries_for(address: &Address, text: &str, file: &Path) -> Result<Vec<Entry>> {
    let name = name_of(address);
    let mut entries = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let mut fields = line.trim_start_matches('\u{feff}').split_whitespace().peekable();
        let marker = fields.next_if(|field| field.starts_with(['@', '#']));
        let revoked = marker == Some("@revoked");
        if !(marker.is_none() || revoked) || !fields.next().is_some_and(|h| covers(h, &name)) {
            continue;
        }
        let place = format!("{}, line {}", file.display(), index + 1);
        let algorithm = fields.next().unwrap_or_default().to_owned();
        let key = fields.next().and_then(|key| BASE64_STANDARD.decode(key).ok());
        let key = key.ok_or_else(|| failed(format!("{place}: the key of {address} is damaged")))?;
        entries.push(Entry { algorithm, key, revoked, place });
    }
    Ok(entries)
}

fn name_of(Address { host, port }: &Address) -> String {
    let host = host.to_ascii_lowercase();
    if *port == super::PORT { host } else { format!("[{host}]:{port}") }
}

fn covers(hosts: &str, name: &str) -> bool {
    if let Some((salt, hash)) = hosts.strip_prefix("|1|").and_then(|rest| rest.split_once('|')) {
        let [salt, hash] =
            [salt, hash].map(|part| BASE64_STANDARD.decode(part).unwrap_or_default());
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
        return hmac::verify(&key, name.as_bytes(), &hash).is_ok();
    }
    let fits = |pattern: &str| match pattern.contains(['*', '?']) {
        true => glob::matches(&pattern.to_ascii_lowercase().replace('[', "[[]"), name),
        false => pattern.eq_ignore_ascii_case(name),
    };
    let excluded = hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits);
    !excluded && hosts.split(',').any(fits)
}

fn describe(key: &PublicKey) -> String {
    format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use russh::keys::PrivateKey;
    use russh::keys::ssh_key::private::Ed25519Keypair;

    use super::*;

    fn key(seed: u8) -> PublicKey {
        PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32])).public_key().clone()
    }

    /// What sw1.lab:830 is told on showing the first key, and the file afterwards.
    fn check(content: &str, accept_new: bool) -> (String, String) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let [ours, other] = [1, 2].map(|seed| key(seed).to_openssh().unwrap());
        std::fs::write(&file, content.replace("OURS", &ours).replace("OTHER", &other)).unwrap();
        let ssh = Ssh { known_hosts: Some(file.path().into()), accept_new, ..Ssh::default() };
        let address = Address { host: "SW1.lab".into(), port: 830 };
        let checked = KnownHost::look_up(address, &ssh, file.path()).and_then(|h| h.check(&key(1)));
        let after = std::fs::read_to_string(&file).unwrap().replace(&ours, "OURS");
        (checked.map_or_else(|error| error.message, |()| "trusted".into()), after)
    }

    #[test]
    fn lines_mean_what_they_do_to_openssh() {
        for (content, verdict) in [
            ("\u{feff}[sw1.lab]:830 OURS\r\n", "trusted"),
            ("# note\r\r  a,[Sw1.Lab]:830\tOURS a comment", "trusted"),
            ("[sw1.lab]:830 OTHER\n[*.lab]:8?0 OURS\nother damaged", "trusted"),
            ("sw1.lab OURS", "is not known (ssh-ed25519 SHA256:"),
            ("# [sw1.lab]:830 OURS\n@cert-authority * OURS", "is not known"),
            ("*,![sw1.*]:830 OURS", "is not known"),
            ("* OURS\n@revoked * OURS", "is revoked"),
            ("\n[sw1.lab]:830 ssh-ed25519 AAA!", "line 2: the key of SW1.lab:830 is damaged"),
        ] {
            let (said, _) = check(content, false);
            assert!(said.contains(verdict), "{content:?}: {said}");
        }
    }

    #[test]
    fn learned_keys_are_kept_in_private() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, file) = (scratch.path().join("new"), scratch.path().join("new/known_hosts"));
        let ssh = Ssh { known_hosts: Some(file.clone()), accept_new: true, ..Ssh::default() };
        let address = Address { host: "sw1".into(), port: 22 };
        KnownHost::look_up(address, &ssh, &file).unwrap().check(&key(1)).unwrap();
        let modes = [folder, file].map(|path| path.metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o600]);
    }

    #[test]
    fn only_a_new_host_is_accepted() {
        assert_eq!(
            check("a OURS", true),
            ("trusted".into(), "a OURS\n[sw1.lab]:830 OURS\n".into())
        );
        for (content, verdict) in [
            ("[sw1.lab]:830 OTHER", "has changed"),
            ("[sw1.lab]:830 ssh-rsa AAAA", "has changed"),
            ("@revoked * OURS", "is revoked"),
            ("[\0s\0w\0", "UTF-16"),
        ] {
            assert!(check(content, true).0.contains(verdict), "{content:?}");
        }
    }
}

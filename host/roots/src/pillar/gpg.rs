//! Decrypts through the `gpg` program.

use std::path::Path;
use std::time::Instant;

use super::process::{self, Process};

pub(super) fn decrypt(message: &str, keydir: &Path, deadline: Instant) -> Result<Vec<u8>, String> {
    let folder = keydir.display();
    if !keydir.is_dir() {
        return Err(format!("cannot decrypt: `gpg_keydir` is {folder}, which is not a folder"));
    }
    let mut command = process::program(["gpg".to_owned()]);
    command.arg("--homedir").arg(keydir);
    // A signature by a key that is not here would otherwise count as a failure.
    command.args(["--batch", "--no-tty", "--skip-verify", "--status-fd", "2", "--decrypt"]);
    let process = Process { input: format!("{message}\n").into(), ..Process::new(command) };
    let finished = process.run(deadline).map_err(|cause| format!("gpg: {cause}"))?;
    let status = String::from_utf8_lossy(&finished.stderr);
    let reports =
        |keyword: &str| status.lines().any(|line| line.starts_with(&format!("[GNUPG:] {keyword}")));
    if finished.status.success() {
        Ok(finished.stdout)
    } else if reports("NO_SECKEY") {
        Err(format!("cannot decrypt: {folder} has no secret key for this message"))
    } else if reports("ENC_TO") {
        Err("cannot decrypt: the message is damaged, or its key needs a passphrase".into())
    } else {
        Err("cannot decrypt: this is not a valid PGP message".into())
    }
}

//! Python environments for Salt, made once under `target/`.

use std::path::PathBuf;
use std::process::Command;

use crate::harness::{kept, run};

/// Returns the folder of its programs.
pub fn salt() -> PathBuf {
    environment("salt-3008.4", "python3", &["salt==3008.4"])
}

/// Its last release needs an older Salt, and that an older Python.
pub fn sproxy() -> PathBuf {
    let python = std::env::var("SPROXY_PYTHON").unwrap_or_else(|_| "python3.10".to_owned());
    let steps = [
        "setuptools<70 wheel salt==3006.9 pyzmq==25.1.2 msgpack==1.0.8 progressbar2 six",
        // That Salt does not name what it needs.
        "PyYAML Jinja2 distro looseversion packaging requests psutil pycryptodomex jmespath",
        "--no-deps --no-build-isolation salt-sproxy==2023.8.0",
    ];
    environment("salt-sproxy-2023.8.0", &python, &steps)
}

fn environment(name: &str, python: &str, steps: &[&str]) -> PathBuf {
    let folder = kept(name);
    let (programs, is_complete) = (folder.join("bin"), folder.join("complete"));
    if !is_complete.exists() {
        eprintln!("Installing {name} into {}", folder.display());
        let made = Command::new(python).args(["-m", "venv"]).arg(&folder).status();
        let hint = "salt-sproxy needs Python 3.10, which SPROXY_PYTHON can name";
        assert!(made.is_ok_and(|status| status.success()), "`{python} -m venv` failed; {hint}");
        for step in steps {
            run(Command::new(programs.join("pip")).arg("install").args(step.split(' ')), "").ok();
        }
        std::fs::write(is_complete, "").unwrap();
    }
    programs
}

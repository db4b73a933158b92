//! Components for tests to push: the probe, the frozen greeter, and altered copies of that.

use std::sync::LazyLock;

use super::{Fleet, checkout, kept};

pub const GREETER: &[u8] = include_bytes!("../fixtures/greeter-wit-1.0.0.wasm");

static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    brine_toolchain::build_packages(&checkout(), &["brine-probe"], &kept("../modules"))
        .unwrap()
        .remove(0)
        .1
});

impl Fleet {
    pub fn push(&self, component: &[u8], options: &[&str]) -> super::Ran {
        self.write("pushed.wasm", component);
        self.brine(&[&["module", "push", "pushed.wasm", "--yes"], options].concat())
    }

    /// It requests everything, and misbehaves on demand: see `tests/guests/probe`.
    pub fn push_probe(&self) {
        self.push(&PROBE, &[]).ok();
    }
}

/// The greeter with every `from` changed to `to`, which is as long.
pub fn greeter_with(changes: &[(&str, &str)]) -> Vec<u8> {
    let mut bytes = GREETER.to_vec();
    for (from, to) in changes {
        let places: Vec<_> =
            (0..bytes.len()).filter(|at| bytes[*at..].starts_with(from.as_bytes())).collect();
        assert!(!places.is_empty(), "{from:?} is not in the greeter");
        places.into_iter().for_each(|at| bytes[at..at + from.len()].copy_from_slice(to.as_bytes()));
    }
    bytes
}

/// Version 0.2.0, which says "Howdy".
pub fn second_greeter() -> Vec<u8> {
    greeter_with(&[(r#""version":"0.1.0""#, r#""version":"0.2.0""#), ("Hello, ", "Howdy, ")])
}

/// Each thing that is no fit module, and what its refusal must say.
pub fn unfit() -> Vec<(Vec<u8>, &'static str)> {
    let second_manifest = b"\x00\x11\x0ebrine-manifest{}";
    vec![
        (b"#!/bin/sh\n".to_vec(), "no WebAssembly component"),
        (GREETER[..GREETER.len() / 2].to_vec(), "damaged"),
        (greeter_with(&[("brine-manifest", "other-manifest")]), "no manifest"),
        ([GREETER, second_manifest].concat(), "more than one manifest"),
        (
            greeter_with(&[("read:/proc", "call:/proc")]),
            "imports brine:files/files@1.0.0, but its manifest requests no",
        ),
        (
            greeter_with(&[("files/files@1.0.0", "files/files@1.9.0")]),
            "needs brine:files/files@1.9.0, but this host has",
        ),
        ([GREETER, &vec![0; 64 << 20]].concat(), "larger than the limit of 64 MiB"),
    ]
}

pub fn contains(haystack: &[u8], needle: &str) -> bool {
    haystack.windows(needle.len()).any(|window| window == needle.as_bytes())
}

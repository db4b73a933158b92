mod mock;
mod mocked;
mod parsing;
mod real;

use brine_registry::{Component, Signature, SigningKey};

use crate::Options;

/// The smallest component that is a module. `help` makes it differ from others.
fn module(help: &str) -> Component {
    let sized = |content: &[u8]| {
        let length = content.len() as u32;
        let groups = [0, 7, 14, 21].map(|shift| (length >> shift) as u8 | 0x80);
        [&groups[..], &[0], content].concat()
    };
    let manifest = format!(
        r#"{{"name":"app","version":"1.0+b2","kind":"execution","help":"{help}","functions":[]}}"#
    );
    let custom = [sized(b"brine-manifest"), manifest.into_bytes()].concat();
    let name = sized(b"brine:execution/functions@1.0.0");
    let export = [&[1, 0], &name[..], &[5, 0, 0]].concat();
    let mut bytes = b"\0asm\x0d\0\x01\0".to_vec();
    for (id, section) in [(0, custom), (5, vec![1, 1, 0]), (11, export)] {
        bytes.push(id);
        bytes.extend(sized(&section));
    }
    Component::inspect(bytes).unwrap()
}

fn signatures(component: &Component) -> Vec<Signature> {
    let key = |seed| SigningKey::from_seed([seed; 32]).unwrap();
    [1, 2].map(|seed| key(seed).sign(component.digest())).into()
}

fn anonymous() -> Options {
    Options { plain_http: true, credentials: None }
}

fn with_password(password: &str) -> Options {
    Options { plain_http: true, credentials: Some(("ci".to_owned(), password.to_owned())) }
}

fn failure(reference: &str, options: &Options) -> String {
    let outcome = crate::pull(reference, options);
    outcome.err().expect("the pull should fail").to_string()
}

//! Token logins, redirects, and registries that lie.

use brine_registry::{Digest, MAX_MODULE_BYTES};
use serde_json::{Value, json};
use ureq::http::Method;

use super::mock::{Mock, Seen, reply};
use super::{anonymous, failure, module, signatures, with_password};
use crate::artifact::Artifact;
use crate::transport::{Request, Transport};
use crate::{Options, Reference, pull, push};

const BASIC: &str = "Basic Y2k6c2VzYW1l";

fn manifest() -> Value {
    let component = module("");
    serde_json::from_str(&Artifact::of(&component, &signatures(&component)).manifest).unwrap()
}

fn honest(request: &Seen) -> Vec<u8> {
    match request.line.contains("/manifests/") {
        true => reply(200, &[], manifest().to_string()),
        false => reply(200, &[], module("").bytes()),
    }
}

fn bearer_challenge(service: &Mock) -> String {
    let realm = format!("http://{}/token", service.address);
    format!(r#"WWW-Authenticate: Bearer realm="{realm}",service="a,b",scope="x:y:pull,push""#)
}

#[test]
fn a_token_is_fetched_with_the_password_and_again_when_it_expires() {
    let mut grants = [r#"{"token":"t1"}"#, r#"{"token":"","access_token":"t2"}"#].into_iter();
    let service = Mock::start(move |request| match request.authorization.as_deref() {
        Some(BASIC) => reply(200, &[], grants.next().unwrap()),
        _ => reply(401, &[], ""),
    });
    let challenge = bearer_challenge(&service);
    let registry = Mock::start(move |request| {
        let is_first = request.line.contains("/manifests/");
        match (request.authorization.as_deref(), is_first) {
            (Some("Bearer t1"), true) | (Some("Bearer t2"), false) => honest(request),
            _ => reply(401, &[&challenge], ""),
        }
    });
    let (component, signed) = pull(&registry.reference(), &with_password("sesame")).unwrap();
    assert_eq!(signed, signatures(&component));
    let asked = "GET /token?service=a%2Cb&scope=repository%3Ateam%2Fapp%3Apull";
    assert_eq!(service.seen()[0].line, asked);
    assert!(failure(&registry.reference(), &anonymous()).contains("asks for a login"));
    let wrong = failure(&registry.reference(), &with_password("guess"));
    assert!(wrong.contains("refused the user name") && !wrong.contains("guess"));
}

#[test]
fn a_login_stays_with_the_registry() {
    let storage = Mock::start(|request| match request.line.starts_with("PUT") {
        true => reply(201, &[], ""),
        false => honest(request),
    });
    let elsewhere = format!("Location: http://{}/blob?key=1", storage.address);
    let registry = Mock::start(move |request| match request.line.split(' ').next() {
        _ if request.authorization.as_deref() != Some(BASIC) => {
            reply(401, &["WWW-Authenticate: Basic realm=x"], "")
        }
        _ if request.line.contains("/manifests/") => honest(request),
        Some("HEAD") => reply(404, &[], ""),
        Some("POST") => reply(202, &[&elsewhere], ""),
        _ => reply(307, &[&elsewhere], ""),
    });
    let (reference, options) = (registry.reference(), with_password("sesame"));
    let (component, _) = pull(&reference, &options).unwrap();
    push(&reference, &component, &[], &options).unwrap();

    let seen = storage.seen();
    assert!(seen.iter().all(|request| request.authorization.is_none()));
    let upload = format!("PUT /blob?key=1&digest=sha256%3A{}", component.digest().to_hex());
    assert_eq!((&seen[1].line, &seen[1].body[..]), (&upload, component.bytes()));
    let config: Value = serde_json::from_slice(&seen[2].body).unwrap();
    let expected = json!({
        "created": "1970-01-01T00:00:00Z", "architecture": "wasm", "os": "wasip2",
        "layerDigests": [component.digest().to_string()],
        "component": { "exports": ["brine:execution/functions@1.0.0"], "imports": [] },
    });
    assert_eq!(config, expected);
}

#[test]
fn another_host_cannot_ask_for_the_password() {
    let service = Mock::start(|_| reply(200, &[], r#"{"token":"t"}"#));
    let challenge = bearer_challenge(&service);
    let storage = Mock::start(move |_| reply(401, &[&challenge], ""));
    let elsewhere = format!("Location: http://{}/", storage.address);
    let registry = Mock::start(move |_| reply(302, &[&elsewhere], ""));
    assert!(failure(&registry.reference(), &with_password("sesame")).contains("status 401"));
    assert!(service.seen().is_empty());
}

#[test]
fn nothing_goes_over_plain_http_unasked() {
    let server = Mock::start(honest);
    let reference = Reference::parse(&server.reference()).unwrap();
    let transport = Transport::trusting(Vec::new(), &reference, &Options::default());
    let request = Request::new(Method::GET, reference.url(true).unwrap());
    let error = transport.send(&request, None).err().unwrap();
    assert!(error.to_string().ends_with("which is not HTTPS"), "{error}");
    assert!(server.seen().is_empty());
}

#[test]
fn a_bad_manifest_is_refused_before_any_download() {
    let layer = manifest()["layers"][0].clone();
    for (place, value, expected) in [
        ("/layers/0/size", json!(MAX_MODULE_BYTES + 1), "larger than the limit"),
        ("/layers/0/size", json!(-1), "manifest is malformed"),
        ("/layers/0/digest", json!("sha256:../x"), "is no digest"),
        ("/layers/0/mediaType", json!("text/\u{1b}[2J"), "type text/ [2J"),
        ("/layers", json!([layer, layer]), "2 layers"),
        ("/layers", json!([]), "0 layers"),
        ("/config/mediaType", json!("image"), "config has the type image"),
        ("/config", json!(null), "no config"),
        ("/annotations/brine.signatures", json!("{"), "signatures are malformed"),
        ("/schemaVersion", json!("x".repeat(4 << 20)), "manifest is larger"),
    ] {
        let mut manifest = manifest();
        *manifest.pointer_mut(place).unwrap() = value;
        let registry = Mock::start(move |_| reply(200, &[], manifest.to_string()));
        let error = failure(&registry.reference(), &anonymous());
        assert!(error.contains(expected), "{place}: {error}");
        assert_eq!(registry.seen().len(), 1);
    }
}

#[test]
fn a_module_must_be_what_the_manifest_says() {
    let good = module("").bytes().to_vec();
    let reversed = good.iter().rev().copied().collect::<Vec<_>>();
    for (answer, expected) in [
        (reply(200, &[], reversed), "should have the digest"),
        (reply(200, &[], &good[1..]), "not of the size"),
        (reply(200, &[], good.repeat(2)), "not of the size"),
        (reply(200, &["Content-Length: 999999999999"], ""), "not of the size"),
        (reply(307, &["Location: /again"], ""), "more than 10 times"),
        (reply(307, &[], ""), "no valid place"),
        (reply(401, &[], ""), "neither a Basic nor a Bearer"),
        (reply(429, &[], r#"{"errors":[{"message":"slow\ndown"}]}"#), "429: slow down"),
    ] {
        let registry = Mock::start(move |request| match request.line.contains("/manifests/") {
            true => honest(request),
            false => answer.clone(),
        });
        let error = failure(&registry.reference(), &anonymous());
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn a_registrys_token_and_words_are_bounded() {
    let service =
        Mock::start(|_| reply(200, &[], json!({"token": "t".repeat(64 << 10)}).to_string()));
    let refusal = |length| json!({"errors": [{"message": "x".repeat(length)}]}).to_string();
    for (answer, expected) in [
        (
            reply(401, &[&bearer_challenge(&service)], ""),
            "token is larger than the limit of 65536 bytes",
        ),
        (reply(500, &[], refusal(64 << 10)), "with status 500"),
        (reply(500, &[], refusal(301)), &format!("with status 500: {}", "x".repeat(300))),
    ] {
        let registry = Mock::start(move |_| answer.clone());
        let error = failure(&registry.reference(), &anonymous());
        assert!(error.ends_with(expected), "{error}");
    }
}

#[test]
fn a_manifest_must_match_its_pin_whatever_the_registry_states() {
    let digest = Digest::of(manifest().to_string().as_bytes());
    let stating = |stated: Digest| {
        let header = format!("Docker-Content-Digest: {stated}");
        Mock::start(move |_| reply(200, &[&header], manifest().to_string()))
    };
    let other = Digest::of(b"other");
    let mismatch = format!("the manifest should have the digest {other}, but has {digest}");
    let registry = stating(digest);
    let pinned = format!("{}@{other}", registry.reference());
    assert_eq!(failure(&pinned, &anonymous()), mismatch);

    let registry = stating(other);
    assert_eq!(failure(&registry.reference(), &anonymous()), mismatch);
    let pushed = push(&registry.reference(), &module(""), &[], &anonymous());
    assert!(pushed.unwrap_err().to_string().contains("what the registry stored"));
}

#[test]
fn another_tools_artifact_has_no_signatures() {
    let mut manifest = manifest();
    manifest.as_object_mut().unwrap().remove("annotations");
    let (layer, signed) = crate::artifact::read(manifest.to_string().as_bytes()).unwrap();
    assert_eq!((layer.digest, signed), (module("").digest(), vec![]));
}

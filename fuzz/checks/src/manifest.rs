//! The input is a manifest, or else a rule, and on a second line what a module tries to reach.

use std::path::Path;

use brine_manifest::rule::{Endpoint, Invocation, Scheme};
use brine_manifest::{Access, MAX_REQUESTS, Manifest, Rule};
use brine_value::{from_msgpack, to_msgpack};

/// What a catalog, and a message that holds one, put around a manifest, and more.
type Wrapped = [[[[[[[[[[[[Manifest; 1]; 1]; 1]; 1]; 1]; 1]; 1]; 1]; 1]; 1]; 1]; 1];

pub fn check(input: &[u8]) -> bool {
    let Ok(manifest) = Manifest::from_json(input) else {
        let input = String::from_utf8_lossy(input);
        let (rule, wanted) = input.split_once('\n').unwrap_or((&input, ""));
        return check_rule(rule, wanted.trim_end_matches('\n'));
    };
    assert!(manifest.requests.len() <= MAX_REQUESTS);
    for function in &manifest.functions {
        assert_eq!(manifest.function(&function.name), Some(function));
        assert!(!function.to_string().contains(char::is_control), "{function:?}");
    }
    let stored: Wrapped = [[[[[[[[[[[[manifest]]]]]]]]]]]];
    assert!(from_msgpack::<Wrapped>(&to_msgpack(&stored).unwrap()).unwrap() == stored);
    true
}

fn check_rule(text: &str, wanted: &str) -> bool {
    let Ok(rule) = text.parse::<Rule>() else { return false };
    assert_eq!(rule.to_string(), text);

    let mut words = wanted.split(' ').map(str::to_owned).peekable();
    let variables = std::iter::from_fn(|| words.next_if(|word| word.contains('=')));
    let split = |word: String| word.split_once('=').map(|(name, to)| (name.into(), to.into()));
    let command = Invocation {
        environment: variables.filter_map(split).collect(),
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
        inherits_environment: false,
    };
    let climbs = wanted.split('/').any(|step| step == "..");
    let path = Path::new("/").join(wanted);
    for access in [Access::Read(&path), Access::Write(&path), Access::Fileserver(wanted)] {
        match climbs {
            true => assert!(!rule.covers(access), "{access:?}"),
            false => suggestion_covers(access),
        }
    }
    let endpoint = Endpoint { scheme: Scheme::Https, host: wanted, port: 443 };
    let others = [Access::Run(&command), Access::Pillar(wanted), Access::Call(wanted)];
    others.into_iter().for_each(suggestion_covers);
    for access in others.into_iter().chain([Access::Net(endpoint)]) {
        assert!(!rule.covers(access) || rule.capability() == access.rule().capability());
    }
    if rule.covers(Access::Write(Path::new("/etc/passwd"))) {
        assert!(rule.amounts_to_root());
    }
    true
}

/// The rule that a refusal suggests can be typed, unless it is too long, and then permits the access.
fn suggestion_covers(access: Access) {
    let suggested = access.rule().to_string();
    if suggested.len() <= brine_manifest::rule::MAX_RULE_BYTES {
        assert!(suggested.parse::<Rule>().unwrap().covers(access), "{suggested:?}: {access:?}");
    }
}

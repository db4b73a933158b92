//! What a master's `file_roots` and `pillar_roots` hold that may not do what is hoped.

use brine_config::Common;
use brine_roots::Roots;

use super::Report;

/// The folders of `file_roots` from which Salt loads Python, on a minion and on the master.
const MINION_CODE: &str = "_beacons _engines _executors _grains _matchers _modules _proxy \
    _renderers _returners _sdb _serializers _states _utils";
const MASTER_CODE: &str = "_auth _fileserver _output _pillar _roster _runners _tops _wheel";

/// A top file is a template, so it is searched as text for the ways to ask about a grain.
const BY_GRAIN: [&str; 6] = ["G@", "P@", "S@", "match: grain", "match: ipcidr", "grains"];

pub fn examine(config: &Common, report: &mut Report) {
    let code = python(&config.files(), report);
    let mut warn_of = |folders: &str, what, remedy| {
        let is_in = |path: &str| {
            folders.split_whitespace().any(|name| path.split('/').next() == Some(name))
        };
        let found = code.iter().filter(|(_, path)| is_in(path));
        let found: Vec<_> =
            found.map(|(environment, path)| format!("{environment}:{path}")).collect();
        if !found.is_empty() {
            report.warn(format_args!("{what}: {}", found.join(", ")), remedy);
        }
    };
    warn_of(
        MINION_CODE,
        "Only Salt's own minions run this Python",
        "Port it before converting them: brine module new NAME --lang python",
    );
    warn_of(
        MASTER_CODE,
        "Only Salt's master runs this Python",
        "Brine has no place for it; make sure that nothing needs it",
    );

    for top in config.sources.pillar_roots.values().flatten().map(|root| root.join("top.sls")) {
        let bytes = std::fs::read(&top).unwrap_or_default();
        let text = brine_yaml::decode(&bytes).unwrap_or_default();
        let asks = |line: &str| {
            !line.trim_start().starts_with('#') && BY_GRAIN.iter().any(|sign| line.contains(sign))
        };
        if let Some(index) = text.lines().position(asks) {
            report.warn(
                format_args!("{}, line {}: pillar is chosen by a grain", top.display(), index + 1),
                "Any accepted minion can claim any grain, so choose secrets by id",
            );
        }
    }
}

/// Each file with its environment.
fn python(roots: &Roots, report: &mut Report) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for environment in roots.environments() {
        match roots.list(&environment, "_") {
            Ok(listing) => {
                let code = listing.files.into_iter().filter(|path| path.ends_with(".py"));
                found.extend(code.map(|path| (environment.clone(), path)));
            }
            Err(error) => report.warn(
                format_args!("{environment} cannot be listed: {error}"),
                "Check `file_roots`",
            ),
        }
    }
    found
}

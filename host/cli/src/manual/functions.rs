//! The function reference, from the manifests of the bundled modules.

use anyhow::Result;
use brine_manifest::{Function, Kind, Manifest};
use brine_registry::Component;

use super::cell;

const HEADING: &str = "# Functions

`brine manual functions` writes this page from the bundled modules' manifests. `brine web1 sys.doc pkg.install` prints a
function's whole help, and `brine module show pkg` a module's exact requests.

A *state* function is one for state files, which leave `_states` out of a module's name. A *read-only* one changes nothing, and
skips the minion's journal. A *sensitive* result goes to the waiting caller, and is stored nowhere.
";

const KINDS: [(Kind, &str); 3] = [
    (Kind::Execution, "Execution modules"),
    (Kind::Driver, "Drivers"),
    (Kind::Returner, "Returners"),
];

pub fn reference() -> Result<String> {
    let components = crate::bundled::components()?;
    let mut manifests: Vec<_> = components.iter().map(Component::manifest).collect();
    manifests.sort_by(|one, other| one.name.cmp(&other.name));
    let mut page = HEADING.to_owned();
    for (kind, heading) in KINDS {
        let of_kind = || manifests.iter().copied().filter(|manifest| manifest.kind == kind);
        let links: Vec<_> = of_kind().map(|it| format!("[{0}](#{0})", it.name)).collect();
        page += &format!("\n## {heading}\n\n{}\n", links.join(", "));
        page.extend(of_kind().map(section));
    }
    Ok(page)
}

fn section(Manifest { name, help, requests, functions, .. }: &Manifest) -> String {
    let mut capabilities: Vec<_> =
        requests.iter().map(|rule| format!("`{}`", rule.capability())).collect();
    capabilities.sort();
    capabilities.dedup();
    let requests =
        if capabilities.is_empty() { "nothing".to_owned() } else { capabilities.join(", ") };
    let mut rows: Vec<_> = functions.iter().map(row).collect();
    rows.sort();
    let heading = if rows.is_empty() { "" } else { "\n| Function | What it does |\n|---|---|\n" };
    format!("\n### {name}\n\n{} It requests {requests}.\n{heading}{}", summary(help), rows.concat())
}

fn row(function: &Function) -> String {
    let flags = [
        (function.state, "state"),
        (function.read_only, "read-only"),
        (function.sensitive, "sensitive"),
    ];
    let flags: String =
        flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| format!(" *{flag}*")).collect();
    let mut function = function.clone();
    // The runner of states passes this one.
    function.parameters.retain(|parameter| !(function.state && parameter.name == "run"));
    format!("| `{}` | {}{flags} |\n", cell(&function.to_string()), summary(&function.help))
}

/// The first paragraph, on one line.
fn summary(help: &str) -> String {
    cell(help.split("\n\n").next().unwrap_or_default().trim())
}

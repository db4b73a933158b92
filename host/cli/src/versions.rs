//! `--versions-report`: what a bug report needs, laid out as in Salt.

use brine_registry::Interfaces;

pub fn report() -> String {
    let row = |name: &str, value: &dyn ToString| (name.to_owned(), value.to_string());
    let brine = vec![
        row("Brine", &brine_protocol::RELEASE),
        row("Follows Salt", &brine_minion::SALT_VERSION),
        row("Wire protocol", &brine_protocol::VERSION),
    ];
    let split = |text: String| text.split_once('@').map(|(name, version)| row(name, &version));
    let interfaces =
        Interfaces::of_this_host().iter().filter_map(|it| split(it.to_string())).collect();
    let mut system = vec![row("dist", &distribution().unwrap_or_default())];
    if let Ok(kernel) = nix::sys::utsname::uname() {
        system.push(row("machine", &kernel.machine().to_string_lossy()));
        system.push(row("release", &kernel.release().to_string_lossy()));
        system.push(row("system", &kernel.sysname().to_string_lossy()));
    }
    let sections =
        [("Brine Version", brine), ("Module Interfaces", interfaces), ("System Versions", system)];
    let names = sections.iter().flat_map(|(_, rows)| rows).map(|(name, _)| name.len());
    let width = 2 + names.max().unwrap_or(0);
    let section = |(heading, rows): &(&str, Vec<(String, String)>)| {
        let rows = rows.iter().map(|(name, value)| format!("\n{name:>width$}: {value}"));
        format!("{heading}:{}", rows.collect::<String>())
    };
    sections.iter().map(section).collect::<Vec<_>>().join("\n\n")
}

fn distribution() -> Option<String> {
    let release = std::fs::read_to_string("/etc/os-release").ok()?;
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="))?;
    Some(name.trim_matches('"').to_owned())
}

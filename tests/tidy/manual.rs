//! The manual's generated pages, links, limits and sample configs.

use std::path::Path;

use fancy_regex::Regex;

use super::{files_in, read};
use crate::harness::{Fleet, checkout};

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let found = Regex::new(pattern).unwrap();
    found.captures_iter(text).map(|found| found.unwrap()[1].to_owned()).collect()
}

#[test]
fn the_references_are_up_to_date() {
    for page in ["commands", "functions"] {
        let written = Fleet::new().brine(&["manual", page]).ok().stdout;
        assert!(!written.contains("|  |"), "something in {page} has no help");
        let is_current = written == read(format!("docs/{page}.md"));
        assert!(is_current, "run: cargo run -- manual {page} > docs/{page}.md");
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchors = |page: &Path| -> Vec<String> {
        let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        let anchor =
            |heading: String| heading.to_lowercase().chars().filter(is_kept).collect::<String>();
        captures(r"(?m)^#+ (.*)", &read(page))
            .into_iter()
            .map(|it| anchor(it).replace(' ', "-"))
            .collect()
    };
    let (mut broken, contents) = (Vec::new(), read("README.md"));
    for page in files_in(&checkout(), "md") {
        for link in captures(r"\]\((?!https?:)([^) ]+)\)", &read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists()
                || !anchor.is_empty() && !anchors(&target).contains(&anchor.to_owned())
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
        let name = page.strip_prefix(checkout()).unwrap().display().to_string();
        if name.starts_with("docs/") && !contents.contains(&format!("]({name})")) {
            broken.push(format!("README.md lacks {name}"));
        }
    }
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
fn every_limit_names_its_test() {
    let sources: String = files_in(&checkout(), "rs").into_iter().map(read).collect();
    // An ignored test has its reason between these two lines.
    let tests = captures(r"#\[(?:tokio::)?test\b.*\]\s+(?:async )?fn (\w+)", &sources);
    let page = read("docs/limits.md");
    let limits = page.split_once("\n## Waits").unwrap().0.lines();
    let rows: Vec<_> =
        limits.filter(|line| line.starts_with("| ") && !line.contains("| Limit |")).collect();
    assert!(rows.len() > 100);
    let is_tested = |row: &&str| {
        let names = captures("<!-- (.*) -->", row).concat();
        names.split(' ').all(|name| tests.iter().any(|test| test == name))
    };
    assert_eq!(Vec::from_iter(rows.into_iter().filter(|row| !is_tested(row))), Vec::<&str>::new());
}

#[test]
fn every_option_in_the_packaged_configs_is_known_and_sound() {
    for role in ["master", "minion", "proxy"] {
        let (fleet, sample) = (Fleet::new(), read(format!("packaging/config/{role}")));
        fleet
            .write(&format!("master/{role}"), captures(r"(?m)^#((?:  |\w).*\n)", &sample).concat());
        let own = match role {
            "master" => format!("interface: {0}\nmetrics_interface: {0}", fleet.address),
            _ => format!("master: {}", fleet.request_port()),
        };
        fleet.write(
            &format!("master/{role}.d/own.conf"),
            format!("{own}\nroot_dir: {}", fleet.at("master")),
        );
        let report = fleet.brine(&["doctor", role]).says("log_format").stdout;
        assert!(!report.contains(&fleet.at(&format!("master/{role}:"))), "{report}");
    }
}

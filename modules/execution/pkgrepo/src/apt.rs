//! The lines of apt's `sources.list`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use brine_common::arguments::texts;
use brine_files::listing::Listing;
use brine_sdk::{Context, Result, Value, ensure};

use crate::plan::{Plan, open_all};

const MAIN_FILE: &str = "/etc/apt/sources.list";
const FOLDER: &str = "/etc/apt/sources.list.d";

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub is_enabled: bool,
    kind: String,
    options: BTreeMap<String, String>,
    uri: String,
    suite: String,
    components: Vec<String>,
    comment: String,
}

impl Entry {
    pub fn given(name: &str) -> Result<Self> {
        let entry = Self::parse(name).filter(|_| !name.trim().contains('\n'));
        entry.with_context(|| {
            format!("'{name}' is no line such as 'deb https://example.com/apt stable main'")
        })
    }

    /// Lays a state's other arguments over its name.
    pub fn amend(
        &mut self,
        suite: Option<&str>,
        components: &Value,
        architectures: &Value,
        keyring: Option<&str>,
        comments: &[String],
    ) -> Result<()> {
        let words = |given| {
            let joined = texts(given).join(",");
            Vec::from_iter(
                joined.split([',', ' ']).filter(|word| !word.is_empty()).map(str::to_owned),
            )
        };
        self.suite = suite.unwrap_or(&self.suite).to_owned();
        if components.is_truthy() {
            self.components = words(components);
        }
        if architectures.is_truthy() {
            self.options.insert("arch".into(), words(architectures).join(","));
        }
        self.options.extend(keyring.map(|path| ("signed-by".into(), path.into())));
        if !comments.is_empty() {
            comments.join(" ").trim().clone_into(&mut self.comment);
        }
        ensure!(
            Self::given(&self.to_string())? == *self,
            "an argument does not fit in apt's line: {self}"
        );
        Ok(())
    }

    /// Edits the line wherever it is, or adds it to `file`.
    pub fn provide(&self, file: Option<&str>, is_only_one: bool) -> Result<Plan> {
        ensure!(file.is_some() || !is_only_one, "clean_file needs file");
        let (mut listings, mut plan) = (listings(file)?, Plan::default());
        if is_only_one {
            listings.truncate(1);
            listings[0]
                .lines
                .retain(|line| Self::parse(line).is_some_and(|found| found.overlaps(self)));
            listings[0].lines.truncate(1);
        }
        let lines = listings.iter_mut().flat_map(|listing| &mut listing.lines);
        let found = lines.filter_map(|line| Some((Self::parse(line)?, line)));
        // Enabling a line that someone commented out beside the live one would make two.
        let best = found
            .filter(|(found, _)| found.overlaps(self))
            .min_by_key(|(found, _)| (!found.fulfils(self), !found.is_enabled));
        match best {
            Some((found, _)) if found.fulfils(self) => {}
            Some((_, line)) => {
                plan.note("line", std::mem::replace(line, self.to_string()), self.to_string())
            }
            None => listings[0].lines.push(self.to_string()),
        }
        listings.iter().for_each(|listing| plan.save(listing));
        Ok(plan)
    }

    /// A line with further components keeps those.
    pub fn remove(&self) -> Result<Plan> {
        let mut plan = Plan::default();
        for mut listing in listings(None)? {
            listing.lines.retain_mut(|line| {
                let Some(mut found) = Self::parse(line).filter(|found| found.overlaps(self)) else {
                    return true;
                };
                found.components.retain(|component| !self.components.contains(component));
                *line = found.to_string();
                !found.components.is_empty()
            });
            plan.save(&listing);
        }
        Ok(plan)
    }

    /// Without `signed-by`, the key is trusted for all repositories, as `apt-key` had it.
    pub fn keyring(&self) -> String {
        let address = self.uri.rsplit('@').next().and_then(|uri| uri.rsplit("://").next());
        let name = address.unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let named = self.options.get("signed-by").filter(|path| path.starts_with('/')).cloned();
        named.unwrap_or_else(|| format!("/etc/apt/trusted.gpg.d/{}.gpg", name.trim_matches('-')))
    }

    fn parse(line: &str) -> Option<Self> {
        let live = line.trim().trim_start_matches('#').trim_start();
        let (text, comment) = live.split_once('#').unwrap_or((live, ""));
        let (kind, rest) =
            text.split_once([' ', '\t']).filter(|(kind, _)| matches!(*kind, "deb" | "deb-src"))?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(rest) => rest.split_once(']')?,
            None => ("", rest),
        };
        let option =
            |text: &str| text.split_once('=').map(|(key, value)| (key.into(), value.into()));
        let mut words = rest.split_whitespace().map(str::to_owned);
        Some(Self {
            is_enabled: !line.trim_start().starts_with('#'),
            kind: kind.to_owned(),
            options: options.split_whitespace().map(option).collect::<Option<_>>()?,
            uri: words.next().filter(|uri| uri.contains(':'))?,
            suite: words.next()?,
            components: words.collect(),
            comment: comment.trim().to_owned(),
        })
    }

    /// Whether apt would fetch something twice with both.
    fn overlaps(&self, other: &Self) -> bool {
        (&self.kind, &self.suite) == (&other.kind, &other.suite)
            && self.uri.trim_end_matches('/') == other.uri.trim_end_matches('/')
            && (self.components == other.components
                || self.components.iter().any(|it| other.components.contains(it)))
    }

    fn fulfils(&self, wanted: &Self) -> bool {
        (self.is_enabled, &self.options) == (wanted.is_enabled, &wanted.options)
            && BTreeSet::from_iter(&self.components) == BTreeSet::from_iter(&wanted.components)
            && (wanted.comment.is_empty() || self.comment == wanted.comment)
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.is_enabled { "" } else { "# " }, self.kind)?;
        if !self.options.is_empty() {
            let options = self.options.iter().map(|(key, value)| format!("{key}={value}"));
            write!(f, " [{}]", Vec::from_iter(options).join(" "))?;
        }
        for word in [&self.uri, &self.suite].into_iter().chain(&self.components) {
            write!(f, " {word}")?;
        }
        if self.comment.is_empty() { Ok(()) } else { write!(f, " # {}", self.comment) }
    }
}

/// `file`, or else the main one, comes first.
fn listings(file: Option<&str>) -> Result<Vec<Listing>> {
    let first = file.unwrap_or(MAIN_FILE);
    ensure!(
        !first.ends_with(".sources"),
        "Brine writes apt's one-line format: name a file that ends in .list"
    );
    let mut listings = open_all(first, FOLDER, "*.list")?;
    if first != MAIN_FILE {
        listings.push(Listing::open(MAIN_FILE)?);
    }
    Ok(listings)
}

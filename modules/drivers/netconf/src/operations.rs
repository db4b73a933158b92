//! The XML of operations and of their parts.

use brine_sdk::{Result, bail};
use brine_xml::Element;

#[derive(Clone, Copy, PartialEq)]
pub enum Datastore {
    Running,
    Candidate,
    Startup,
}

impl Datastore {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "running" => Ok(Self::Running),
            "candidate" => Ok(Self::Candidate),
            "startup" => Ok(Self::Startup),
            _ => bail!("there is no datastore {name:?}: use running, candidate or startup"),
        }
    }

    /// As the `source` or `target` of an operation.
    pub fn role(self, role: &'static str) -> Element {
        Element::new(role).with([Element::new(match self {
            Self::Running => "running",
            Self::Candidate => "candidate",
            Self::Startup => "startup",
        })])
    }
}

pub fn edit(target: Datastore, default_operation: &str, config: Vec<Element>) -> Element {
    Element::new("edit-config").with([
        target.role("target"),
        Element::leaf("default-operation", default_operation),
        Element::new("config").with(config),
    ])
}

/// Unlike an edit, this also removes the top-level nodes that `config` does not mention.
pub fn replacement(config: Vec<Element>) -> Element {
    let source = Element::new("source").with([Element::new("config").with(config)]);
    Element::new("copy-config").with([Datastore::Candidate.role("target"), source])
}

pub fn subtree(selection: Vec<Element>) -> Element {
    Element::new("filter").with_attribute("type", "subtree").with(selection)
}

pub fn listing(elements: &[Element]) -> String {
    elements.iter().map(|element| format!("{element:#}")).collect()
}

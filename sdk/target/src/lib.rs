//! Salt's target expressions: which minions a job or a pillar file is for.
//!
//! An [`Expression`] is what was typed. It is parsed once into a [`Target`], which then judges
//! each [`Candidate`].

mod compound;
mod error;
mod expression;
mod lookup;
mod network;
mod nodegroups;
mod parse;
mod regex;
#[cfg(test)]
mod tests;
mod words;

use brine_value::{Value, glob};
use indexmap::IndexSet;

pub use error::Error;
pub use expression::{Expression, Kind};
pub use fancy_regex::Regex;
pub use nodegroups::Nodegroups;
pub use regex::python_regex;

use lookup::Lookup;
use network::Network;
use regex::PrefixRegex;

/// A valid expression, with its nodegroups expanded and its regexes compiled.
#[derive(Debug)]
pub struct Target {
    kind: Kind,
    root: Node,
    literal_ids: Vec<String>,
    keys: Keys,
}

/// The top-level keys that a verdict can depend on. `None` is any of them.
#[derive(Debug)]
pub struct Keys {
    pub grains: Option<Vec<String>>,
    pub pillar: Option<Vec<String>>,
}

/// What is known of a minion. `None` means not known yet, which is not the same as empty.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub id: &'a str,
    pub grains: Option<&'a Value>,
    pub pillar: Option<&'a Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Yes,
    No,
    /// The answer depends on grains or pillar that the candidate lacks.
    Unknown,
}

impl Target {
    pub fn parse(expression: &Expression, nodegroups: &Nodegroups) -> Result<Self, Error> {
        let root = parse::parse(expression, nodegroups)?;
        let literal_ids = match (&root, expression.kind) {
            (Node::Ids(ids), Kind::List) => ids.iter().cloned().collect(),
            _ => Vec::new(),
        };
        let mut keys = Keys { grains: Some(Vec::new()), pillar: Some(Vec::new()) };
        root.add_keys(&mut keys);
        Ok(Self { kind: expression.kind, root, literal_ids, keys })
    }

    /// Fails if a pattern takes too many steps on this candidate, or cannot apply to its data.
    pub fn matches(&self, candidate: &Candidate) -> Result<Verdict, Error> {
        self.root.judge(candidate)
    }

    /// Whether any verdict can depend on [`Candidate::pillar`].
    pub fn needs_pillar(&self) -> bool {
        self.keys.pillar.as_ref().is_none_or(|keys| !keys.is_empty())
    }

    /// A candidate needs no more of its grains and pillar than these.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// For a list target, its ids in the order listed, each once.
    pub fn literal_ids(&self) -> Option<&[String]> {
        (self.kind == Kind::List).then_some(&self.literal_ids)
    }
}

#[derive(Debug)]
enum Node {
    Glob(String),
    Regex(PrefixRegex),
    Ids(IndexSet<String>),
    Grain(Lookup),
    Pillar(Lookup),
    Network(Network),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
}

impl Node {
    fn judge(&self, candidate: &Candidate) -> Result<Verdict, Error> {
        let Candidate { id, grains, pillar } = *candidate;
        let answer = match self {
            Self::Glob(pattern) => Some(glob::matches(pattern, id)),
            Self::Regex(regex) => Some(regex.matches(id)?),
            Self::Ids(ids) => Some(ids.contains(id)),
            Self::Grain(lookup) => grains.map(|data| lookup.matches(data)).transpose()?,
            Self::Pillar(lookup) => pillar.map(|data| lookup.matches(data)).transpose()?,
            Self::Network(network) => grains.map(|grains| network.matches(grains)),
            Self::Not(node) => return node.judge(candidate).map(Verdict::opposite),
            Self::All(nodes) => return first_decisive(nodes, candidate, Verdict::No),
            Self::Any(nodes) => return first_decisive(nodes, candidate, Verdict::Yes),
        };
        Ok(match answer {
            Some(true) => Verdict::Yes,
            Some(false) => Verdict::No,
            None => Verdict::Unknown,
        })
    }

    fn add_keys(&self, keys: &mut Keys) {
        let (list, key) = match self {
            Self::Glob(_) | Self::Regex(_) | Self::Ids(_) => return,
            Self::Not(node) => return node.add_keys(keys),
            Self::All(nodes) | Self::Any(nodes) => {
                return nodes.iter().for_each(|node| node.add_keys(keys));
            }
            Self::Grain(lookup) => (&mut keys.grains, lookup.first_key()),
            Self::Pillar(lookup) => (&mut keys.pillar, lookup.first_key()),
            Self::Network(network) => (&mut keys.grains, Some(network.grain())),
        };
        match (list.as_mut(), key) {
            (Some(list), Some(key)) => list.push(key.to_owned()),
            _ => *list = None,
        }
    }
}

/// One `decisive` verdict settles an `and` or an `or`, however many others are unknown.
fn first_decisive(
    nodes: &[Node],
    candidate: &Candidate,
    decisive: Verdict,
) -> Result<Verdict, Error> {
    let mut otherwise = decisive.opposite();
    for node in nodes {
        match node.judge(candidate)? {
            verdict if verdict == decisive => return Ok(decisive),
            Verdict::Unknown => otherwise = Verdict::Unknown,
            _ => {}
        }
    }
    Ok(otherwise)
}

impl Verdict {
    fn opposite(self) -> Self {
        match self {
            Self::Yes => Self::No,
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
        }
    }
}

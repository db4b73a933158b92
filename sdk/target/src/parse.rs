//! From an expression of any kind to a tree, within limits that cover its nodegroups too.

use crate::lookup::{Lookup, Mode};
use crate::network::Network;
use crate::regex::{Budget, PrefixRegex};
use crate::{Error, Expression, Kind, Node, Nodegroups, compound, words};

/// The longest target, with its nodegroups written out.
const MAX_BYTES: usize = 1 << 20;
/// The longest glob, regex or key path.
const MAX_PATTERN_BYTES: usize = 4096;
/// The most patterns, lists and nodegroups in one target.
const MAX_TERMS: usize = 4096;
/// The most of those that are regexes, which are slow to compile.
const MAX_REGEX_TERMS: usize = 256;
/// The deepest nesting of parentheses, `not` and nodegroups.
const MAX_DEPTH: usize = 64;

pub fn parse(expression: &Expression, nodegroups: &Nodegroups) -> Result<Node, Error> {
    let mut parser = Parser {
        nodegroups,
        open_groups: Vec::new(),
        depth: 0,
        bytes: 0,
        terms: 0,
        regex_terms: 0,
        regex_budget: Budget::default(),
        negated: false,
    };
    parser.expression(expression)
}

pub struct Parser<'a> {
    nodegroups: &'a Nodegroups,
    /// The nodegroups being expanded, outermost first.
    open_groups: Vec<String>,
    depth: usize,
    bytes: usize,
    terms: usize,
    regex_terms: usize,
    regex_budget: Budget,
    /// Whether this is under a `not`, where a slip selects everything instead of nothing.
    pub negated: bool,
}

impl Parser<'_> {
    fn expression(&mut self, expression: &Expression) -> Result<Node, Error> {
        spend(&mut self.bytes, expression.text.len(), MAX_BYTES, "bytes")?;
        self.term(expression.kind, &expression.text, &expression.delimiter)
    }

    pub fn term(&mut self, kind: Kind, text: &str, delimiter: &str) -> Result<Node, Error> {
        spend(&mut self.terms, 1, MAX_TERMS, "terms")?;
        if matches!(kind, Kind::Pcre | Kind::GrainPcre | Kind::PillarPcre) {
            spend(&mut self.regex_terms, 1, MAX_REGEX_TERMS, "regexes")?;
        }
        if text.len() > MAX_PATTERN_BYTES && !matches!(kind, Kind::List | Kind::Compound) {
            return Err(Error::new(format!("a pattern is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let mut lookup = |mode| Lookup::parse(text, delimiter, mode, &mut self.regex_budget);
        Ok(match kind {
            Kind::Glob => Node::Glob(text.to_owned()),
            Kind::Pcre => Node::Regex(PrefixRegex::new(text, &mut self.regex_budget)?),
            Kind::List => {
                let ids = words::split(text, |c| c == ',').into_iter();
                Node::Ids(ids.map(|word| word.text).collect())
            }
            Kind::Grain => Node::Grain(lookup(Mode::Glob)?),
            Kind::GrainPcre => Node::Grain(lookup(Mode::Regex)?),
            Kind::Pillar => Node::Pillar(lookup(Mode::Glob)?),
            Kind::PillarPcre => Node::Pillar(lookup(Mode::Regex)?),
            Kind::PillarExact => Node::Pillar(lookup(Mode::Exact)?),
            Kind::Ipcidr => Node::Network(Network::parse(text)?),
            Kind::Nodegroup => self.nested(|parser| parser.nodegroup(text))?,
            Kind::Compound => compound::parse(self, text)?,
        })
    }

    pub fn nested(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<Node, Error>,
    ) -> Result<Node, Error> {
        spend(&mut self.depth, 1, MAX_DEPTH, "levels of nesting")?;
        let node = parse(self)?;
        self.depth -= 1;
        Ok(node)
    }

    fn nodegroup(&mut self, name: &str) -> Result<Node, Error> {
        let Some(definition) = self.nodegroups.get(name) else {
            return Err(Error::new(format!("there is no nodegroup named {name:?}")));
        };
        let is_cycle = self.open_groups.iter().any(|open| open == name);
        self.open_groups.push(name.to_owned());
        if is_cycle {
            let path = self.open_groups.join(" -> ");
            return Err(Error::new(format!(
                "nodegroups include each other: {}",
                path.escape_debug()
            )));
        }
        let node = self.expression(definition).map_err(|error| error.in_nodegroup(name))?;
        self.open_groups.pop();
        Ok(node)
    }
}

fn spend(used: &mut usize, amount: usize, limit: usize, what: &str) -> Result<(), Error> {
    *used += amount;
    if *used > limit {
        return Err(Error::new(format!("the target has more than {limit} {what}")));
    }
    Ok(())
}

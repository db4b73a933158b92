//! Requisites as they are written.

use std::fmt::{self, Display, Formatter};

use brine_sdk::{Value, map};

use crate::problems::{Problems, Site};

/// In Salt's order of weight, which has a say in the order of a run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
    Listen,
    Use,
}

/// In the order in which Salt takes a state's requisites.
pub const KINDS: [(&str, Kind); 12] = [
    ("require", Kind::Require),
    ("require_any", Kind::RequireAny),
    ("watch", Kind::Watch),
    ("watch_any", Kind::WatchAny),
    ("prereq", Kind::Prereq),
    ("onfail", Kind::Onfail),
    ("onfail_any", Kind::OnfailAny),
    ("onfail_all", Kind::OnfailAll),
    ("onchanges", Kind::Onchanges),
    ("onchanges_any", Kind::OnchangesAny),
    ("listen", Kind::Listen),
    ("use", Kind::Use),
];

/// The argument that holds requisites, such as `watch_in`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Keyword {
    pub kind: Kind,
    /// An `_in` form: the state that is named gets the requisite.
    pub is_reversed: bool,
}

#[derive(Clone)]
pub struct Requisite {
    pub keyword: Keyword,
    /// A state module, `sls` or `id`. `None` is the same as `id`.
    pub scope: Option<String>,
    /// An id, a name or a glob.
    pub target: String,
    pub site: Site,
}

impl Keyword {
    pub fn parse(word: &str) -> Option<Self> {
        let stem = word.strip_suffix("_in").filter(|stem| !stem.contains('_'));
        let (_, kind) = KINDS.into_iter().find(|(name, _)| *name == stem.unwrap_or(word))?;
        Some(Self { kind, is_reversed: stem.is_some() })
    }

    pub fn read(self, value: &Value, site: &Site, problems: &mut Problems) -> Vec<Requisite> {
        let mut complain =
            |word: &str, problem: &str| problems.at(site, word, format_args!("`{self}` {problem}"));
        let items = match value {
            Value::List(items) => items,
            // Salt lets these pass, and trees rely on it.
            _ if self.is_reversed || self.kind == Kind::Use => std::slice::from_ref(value),
            _ => {
                complain(&self.to_string(), "must be a list, with entries such as `- pkg: nginx`");
                &[]
            }
        };
        let mut requisites = Vec::new();
        let mut add = |scope: Option<String>, target: &Value| match (target, &scope) {
            (Value::Null, _) => {}
            (Value::List(_) | Value::Map(_), _) => {
                complain(&self.to_string(), "takes one id or name in each entry")
            }
            (_, Some(scope)) if scope.contains('.') => {
                let module = scope.split('.').next().unwrap_or_default();
                complain(
                    &target.to_string(),
                    &format!(
                        "takes a module without its function; write `{module}`, not `{scope}`"
                    ),
                );
            }
            _ => requisites.push(Requisite {
                keyword: self,
                scope,
                target: target.to_string(),
                site: site.clone(),
            }),
        };
        for item in items {
            match item {
                Value::Map(entries) => {
                    entries.iter().for_each(|(scope, target)| add(Some(scope.to_string()), target))
                }
                target => add(None, target),
            }
        }
        requisites
    }
}

impl Requisite {
    pub fn scope(&self) -> &str {
        self.scope.as_deref().unwrap_or("id")
    }

    pub fn to_value(&self) -> Value {
        match &self.scope {
            Some(scope) => map! { scope => &self.target }.into(),
            None => (&self.target).into(),
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        KINDS.iter().filter(|(_, kind)| kind == self).try_for_each(|(name, _)| f.write_str(name))
    }
}

impl Display for Keyword {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.is_reversed { "_in" } else { "" })
    }
}

//! Who may run what, and where: users in `publisher_acl`; minions in `peer`, `peer_run`, `mine_get`.

use std::sync::Arc;

use brine_target::{Expression, Kind, Nodegroups, Regex, Target, python_regex};
use brine_value::{Value, glob};

#[derive(Clone, Default)]
pub struct Acl(Arc<[Permission]>);

struct Permission {
    users: Users,
    /// `None` is every minion.
    target: Option<Target>,
    function: Regex,
}

/// Salt takes a name, a glob or a regular expression here.
struct Users {
    text: String,
    regex: Option<Regex>,
}

impl Acl {
    pub(crate) fn parse(value: &Value, nodegroups: &Nodegroups) -> Result<Self, String> {
        let form = |found: &Value| {
            format!(
                "expected for each name a list of functions, or of `target: [functions]`; found {} \
                 (limits on arguments are not supported)",
                found.repr()
            )
        };
        let mut permissions = Vec::new();
        for (users, entries) in value.as_map().ok_or_else(|| form(value))? {
            let mut permit = |target: Option<&Value>, function: &Value| {
                let expression =
                    target.map(|text| Expression::new(Kind::Compound, text.to_string()));
                let target = expression.map(|expression| Target::parse(&expression, nodegroups));
                permissions.push(Permission {
                    users: Users { text: users.to_string(), regex: whole(&users.to_string()).ok() },
                    target: target.transpose().map_err(|error| error.to_string())?,
                    function: whole(function.as_str().ok_or_else(|| form(function))?)?,
                });
                Ok::<_, String>(())
            };
            for entry in one_or_many(entries) {
                let Some(by_target) = entry.as_map() else {
                    permit(None, entry)?;
                    continue;
                };
                for (target, functions) in by_target {
                    one_or_many(functions).iter().try_for_each(|f| permit(Some(target), f))?;
                }
            }
        }
        Ok(Self(permissions.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn knows(&self, user: &str) -> bool {
        self.of(user).next().is_some()
    }

    /// Whether it is permitted on any minion at all.
    pub fn mentions(&self, user: &str, function: &str) -> bool {
        self.of(user).any(|permission| permission.function.is_match(function).unwrap_or(false))
    }

    pub fn needs_pillar(&self, user: &str) -> bool {
        self.of(user).any(|permission| permission.target.as_ref().is_some_and(Target::needs_pillar))
    }

    /// `reaches` says whether a target is surely for the minion in question.
    pub fn permits(&self, user: &str, function: &str, reaches: impl Fn(&Target) -> bool) -> bool {
        self.of(user).any(|permission| {
            permission.function.is_match(function).unwrap_or(false)
                && permission.target.as_ref().is_none_or(&reaches)
        })
    }

    fn of(&self, user: &str) -> impl Iterator<Item = &Permission> {
        self.0.iter().filter(move |Permission { users, .. }| {
            let by_regex = |regex: &Regex| regex.is_match(user).unwrap_or(false);
            glob::matches(&users.text, user) || users.regex.as_ref().is_some_and(by_regex)
        })
    }
}

/// Anchored at both ends, so that `cmd.run` does not also permit `cmd.run_all`.
fn whole(pattern: &str) -> Result<Regex, String> {
    python_regex(&format!(r"\A(?:{pattern})\Z")).map_err(|error| format!("{pattern:?}: {error}"))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

//! Allowed is what was requested, and granted, and is within the minion's cap.

use std::sync::{Arc, OnceLock};

use brine_manifest::{Access, Capability, Rule};
use brine_value::glob;

use crate::{ErrorKind, Host, HostError, Module, text};

/// Of a key, a function's name or a served path. Even escaped, such a name fits in a rule.
const MAX_NAME_BYTES: usize = 1024;

pub struct Policy {
    module: Module,
    granted: Vec<Rule>,
    cap: Option<Arc<[Rule]>>,
    minion: String,
    for_device: bool,
    /// Why the call must end: it has reached for this machine in a device's name.
    pub trespass: OnceLock<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum List {
    Requested,
    Granted,
    Cap,
}

impl Policy {
    pub fn new(
        module: Module,
        mut granted: Vec<Rule>,
        cap: Option<Arc<[Rule]>>,
        host: &dyn Host,
    ) -> Self {
        let for_device = host.acts_for_device();
        granted.retain(|rule| !(for_device && is_local(rule.capability())));
        Self {
            module,
            granted,
            cap,
            minion: host.id().to_owned(),
            for_device,
            trespass: OnceLock::new(),
        }
    }

    pub fn module(&self) -> &str {
        self.module.manifest().name.as_str()
    }

    pub fn lists(&self) -> impl Iterator<Item = (List, &[Rule])> {
        let requested = (List::Requested, &*self.module.manifest().requests);
        let cap = self.cap.as_deref().map(|cap| (List::Cap, cap));
        let always = [requested, (List::Granted, &*self.granted)];
        always.into_iter().chain(cap)
    }

    pub fn allows(&self, access: Access) -> bool {
        self.lacking(|rule| rule.covers(access)).is_empty()
    }

    pub fn check(&self, access: Access) -> Result<(), HostError> {
        use Access::{Call, Config, Fileserver, Grains, Pillar};
        if let Call(name) | Config(name) | Fileserver(name) | Grains(name) | Pillar(name) = access
            && name.len() > MAX_NAME_BYTES
        {
            let problem =
                format!("a key, function or salt:// path has at most {MAX_NAME_BYTES} bytes");
            return Err(HostError::invalid(problem));
        }
        self.check_by(access, |rule| rule.covers(access))
    }

    /// As [`Self::check`], where other rules than those that cover `access` will do.
    pub fn check_by(
        &self,
        access: Access,
        suffices: impl Fn(&Rule) -> bool,
    ) -> Result<(), HostError> {
        match &*self.lacking(suffices) {
            [] => Ok(()),
            lacking => Err(self.refusal(access, lacking)),
        }
    }

    /// Names every list that lacks the rule, so that one round of fixes is enough.
    pub fn refusal(&self, access: Access, lacking: &[List]) -> HostError {
        let module = self.module();
        if self.for_device && is_local(access.rule().capability()) {
            let message = format!(
                "module {module} may not {}: that would happen on the proxy's own host, and not on the device {}",
                attempt(access),
                self.minion
            );
            return HostError::new(
                ErrorKind::Denied,
                self.trespass.get_or_init(|| text::line(&message)),
            );
        }
        let rule = single_quoted(&access.rule().to_string());
        let target = glob::escape(&self.minion);
        let target = shlex::try_quote(&target).unwrap_or_default();
        let fixes = lacking.iter().map(|list| match list {
            List::Requested => format!("It does not request that: add {rule} to its requests"),
            List::Granted => {
                format!("That is not granted: brine module grant {module} {rule} --target {target}")
            }
            List::Cap => format!(
                "This minion's cap forbids that: add {rule} to `module_cap` in the minion's config"
            ),
        });
        let attempt = text::line(&format!("module {module} may not {}.", attempt(access)));
        let lines: Vec<_> = [attempt].into_iter().chain(fixes).collect();
        HostError::new(ErrorKind::Denied, lines.join("\n"))
    }

    fn lacking(&self, suffices: impl Fn(&Rule) -> bool) -> Vec<List> {
        let lacking = (self.lists()).filter(|(_, rules)| !rules.iter().any(&suffices));
        lacking.map(|(list, _)| list).collect()
    }
}

fn is_local(capability: Capability) -> bool {
    matches!(capability, Capability::Read | Capability::Write | Capability::Run)
}

/// Leaves out a program's arguments and environment, which may be secret.
fn attempt(access: Access) -> String {
    let fact = |scope, key| match key {
        "" => format!("read all of the {scope}"),
        _ => format!("read {key} in the {scope}"),
    };
    match access {
        Access::Read(path) => format!("read {}", path.display()),
        Access::Write(path) => format!("write {}", path.display()),
        Access::Run(command) if command.inherits_environment => {
            format!("run {} with the host's environment", command.program)
        }
        Access::Run(command) => format!("run {}", command.program),
        Access::Net(endpoint) => format!("connect to {endpoint}"),
        Access::Grains(key) => fact("grains", key),
        Access::Pillar(key) => fact("pillar", key),
        Access::Config(key) => fact("config", key),
        Access::Fileserver(path) => format!("read salt://{path}"),
        Access::Call(function) => format!("call {function}"),
        Access::Minion(service) => format!("use the minion's {service} service"),
        Access::Master(errand) => format!("use the master's {errand} service"),
    }
}

/// Always quotes, unlike `shlex`, so that the rule also stands out in a sentence.
fn single_quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

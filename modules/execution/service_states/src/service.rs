//! One service, and the steps that its states share.

use brine_common::arguments::seconds;
use brine_sdk::calls::Call;
use brine_sdk::state::Outcome;
use brine_sdk::{Map, Result, map, time};

#[derive(Default)]
pub struct Service<'a> {
    pub name: &'a str,
    pub test: bool,
    /// Seconds to give it after a start or a stop.
    pub init_delay: Option<f64>,
    pub no_block: Option<bool>,
}

impl Service<'_> {
    /// A driver may be unable to say, and then the next step will.
    pub fn is_missing(&self) -> bool {
        self.call("available").run() == Ok(false)
    }

    pub fn is_running(&self) -> Result<bool> {
        self.call("status").run()
    }

    /// Whether `function`, such as `restart`, has succeeded.
    pub fn control(&self, function: &str) -> Result<bool> {
        let mut call = self.call(function);
        call.keywords.extend(self.no_block.map(|flag| ("no_block".into(), flag.into())));
        let has_succeeded = call.reply()?.value.is_truthy();
        if let Some(delay) = self.init_delay {
            time::sleep(seconds("init_delay", delay)?);
        }
        Ok(has_succeeded)
    }

    /// `standing` says how it is otherwise, as in "running".
    pub fn set_enabled(&self, wanted: bool, standing: &str) -> Result<Outcome> {
        let (name, verb) = (self.name, if wanted { "enable" } else { "disable" });
        if self.call("enabled").run::<bool>()? == wanted {
            let comment = format!("Service {name} is already {verb}d, and is {standing}");
            return Ok(Outcome::unchanged(comment));
        }
        if self.test {
            return Ok(Outcome::would_change(
                format!("Service {name} set to be {verb}d"),
                Map::new(),
            ));
        }
        self.call(verb).run::<bool>()?;
        // A static unit stays as it is, and must not be a change on every run.
        let has_changed = self.call("enabled").run::<bool>()? == wanted;
        let changes = if has_changed {
            map! { name => true }
        } else {
            Map::new()
        };
        Ok(Outcome::changed(format!("Service {name} has been {verb}d, and is {standing}"), changes))
    }

    pub fn set_masked(&self, wanted: bool, runtime: bool) -> Result<Outcome> {
        let (name, scope) = (self.name, if runtime { "runtime " } else { "" });
        let (verb, is) = if wanted { ("mask", "is") } else { ("unmask", "was") };
        if self.call("masked").arg(runtime).run::<bool>()? == wanted {
            return Ok(Outcome::unchanged(format!("Service {name} {is} already {scope}{verb}ed")));
        }
        let changes =
            map! { format!("{scope}masked") => map! { "old" => !wanted, "new" => wanted } };
        if self.test {
            return Ok(Outcome::would_change(
                format!("Service {name} would be {scope}{verb}ed"),
                changes,
            ));
        }
        self.call(verb).arg(runtime).run::<bool>()?;
        Ok(Outcome::changed(format!("Service {name} was {scope}{verb}ed"), changes))
    }

    fn call(&self, function: &str) -> Call {
        Call::new(format!("service.{function}")).arg(self.name)
    }
}

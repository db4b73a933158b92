//! The `host` states. They call the module that Salt names `hosts`.

/// The states `host.*`: names in /etc/hosts.
#[brine_sdk::module(requests = ["call:hosts.*"])]
mod host_states {
    use brine_common::arguments::texts;
    use brine_sdk::calls::Call;
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Map, Result, Value, log, map};

    /// Keep a name for an address, or for each in a list. With `clean`, no other address has it.
    #[function(state)]
    pub fn present(
        name: &str,
        run: Run,
        ip: &Value,
        #[default("")] comment: &str,
        #[default(false)] clean: bool,
    ) -> Result<Outcome> {
        let (wanted, listing) = (texts(ip), Call::new("hosts.list_hosts").run::<Map>()?);
        let has_name = |entry: &Value| {
            entry.get("aliases").is_some_and(|names| texts(names).iter().any(|it| it == name))
        };
        let mut edits = Edits { test: run.test, comments: Vec::new(), changes: Map::new() };
        for ip in &wanted {
            let entry = listing.get(ip.as_str());
            let old_comment = entry.and_then(|entry| entry.get("comment")?.as_str());
            let needs_comment = !comment.is_empty() && old_comment != Some(comment);
            if !entry.is_some_and(has_name) {
                let (plan, deed) = (
                    format!("Host {name} ({ip}) would be added"),
                    format!("Added host {name} ({ip})"),
                );
                edits.make("add_host", "added", [ip, name], plan, deed)?;
            } else if !needs_comment {
                edits.comments.push(format!("Host {name} ({ip}) already present"));
            }
            if needs_comment {
                let plan = format!("Comment for {ip} ({comment}) would be added");
                let deed = format!("Set comment for host {ip} ({comment})");
                edits.make("set_comment", "comment_added", [ip, comment], plan, deed)?;
            }
        }
        let holders = listing.iter().filter(|(_, entry)| has_name(entry));
        for ip in holders.map(|(ip, _)| ip.to_string()).filter(|ip| !wanted.contains(ip)) {
            if clean {
                let (plan, deed) = (
                    format!("Host {name} ({ip}) would be removed"),
                    format!("Removed host {name} ({ip})"),
                );
                edits.make("rm_host", "removed", [&ip, name], plan, deed)?;
            } else {
                log::warning(format!(
                    "{name} is also a name of {ip}; clean: True would remove that"
                ));
            }
        }
        let Edits { comments, changes, .. } = edits;
        Ok(match run.test && !changes.is_empty() {
            true => Outcome::would_change(comments.join("\n"), changes),
            false => Outcome::changed(comments.join("\n"), changes),
        })
    }

    /// Keep a name off the lines of an address, or of each in a list.
    #[function(state)]
    pub fn absent(name: &str, run: Run, ip: &Value) -> Result<Outcome> {
        let (mut outcome, mut comments) = (Outcome::unchanged(""), Vec::new());
        for ip in texts(ip) {
            comments.push(if !hosts("has_pair", [&ip, name])? {
                format!("Host {name} ({ip}) already absent")
            } else if run.test {
                outcome.result = None;
                format!("Host {name} ({ip}) needs to be removed")
            } else {
                hosts("rm_host", [&ip, name])?;
                outcome.changes = map! { "host" => name };
                format!("Removed host {name} ({ip})")
            });
        }
        Ok(Outcome { comment: comments.join("\n"), ..outcome })
    }

    /// Keep exactly these names for the address `name`.
    #[function(state)]
    pub fn only(name: &str, run: Run, hostnames: &Value) -> Result<Outcome> {
        let old = Call::new("hosts.get_alias").arg(name).run::<Vec<String>>()?.join(" ");
        let new = texts(hostnames).join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        let change = format!("{name} from \"{old}\" to \"{new}\"");
        if old == new {
            return Ok(Outcome::unchanged(format!("IP address {name} already set to \"{new}\"")));
        }
        if run.test {
            return Ok(Outcome::would_change(format!("Would change {change}"), Map::new()));
        }
        hosts("set_host", [name, &new])?;
        let changes = map! { name => map! { "old" => old, "new" => new } };
        Ok(Outcome::changed(format!("successfully changed {change}"), changes))
    }

    /// What `present` has done so far, or in a test would do.
    struct Edits {
        test: bool,
        comments: Vec<String>,
        changes: Map,
    }

    impl Edits {
        fn make(
            &mut self,
            function: &str,
            key: &str,
            [ip, text]: [&str; 2],
            plan: String,
            deed: String,
        ) -> Result<()> {
            if !self.test {
                hosts(function, [ip, text])?;
            }
            self.comments.push(if self.test { plan } else { deed });
            let change = map! { key => map! { ip => vec![text] } };
            brine_sdk::value::merge::recurse(&mut self.changes, change, true);
            Ok(())
        }
    }

    fn hosts(function: &str, [ip, text]: [&str; 2]) -> Result<bool> {
        Call::new(format!("hosts.{function}")).arg(ip).arg(text).run()
    }
}

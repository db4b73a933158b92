mod models;
mod operations;
mod peer;
mod session;

/// Drives a device that speaks NETCONF 1.0 or 1.1 over SSH. Configuration is XML.
#[brine_sdk::driver]
mod netconf {
    use brine_sdk::driver::Driver;
    use brine_sdk::{Map, Result, ensure, map};
    use brine_xml::Element;

    use crate::models;
    use crate::operations::{Datastore, edit, listing, replacement, subtree};
    use crate::session::Session;

    /// List what the device offered in its hello.
    #[function(read_only)]
    pub fn capabilities(session: &mut Session) -> Vec<String> {
        session.peer.capabilities.clone()
    }

    /// Return configuration and state. `filter` is a subtree in XML, or an XPath.
    #[function(read_only)]
    pub fn get(session: &mut Session, filter: Option<String>) -> Result<String> {
        let request = Element::new("get").with(selection(filter)?);
        Ok(listing(&session.peer.read(request)?))
    }

    /// Return a datastore's configuration. `filter` is a subtree in XML, or an XPath.
    #[function(read_only)]
    pub fn get_config(
        session: &mut Session,
        #[default("running")] source: &str,
        filter: Option<String>,
    ) -> Result<String> {
        Ok(listing(&session.get_config(Datastore::named(source)?, selection(filter)?)?))
    }

    /// Lock a datastore until `unlock`, or the end of the session.
    pub fn lock(session: &mut Session, #[default("candidate")] target: &str) -> Result<bool> {
        session.lock(Datastore::named(target)?).map(|()| true)
    }

    /// Release a lock.
    pub fn unlock(session: &mut Session, #[default("candidate")] target: &str) -> Result<bool> {
        session.unlock(Datastore::named(target)?).map(|()| true)
    }

    /// Edit a datastore. The candidate stays locked until `commit` or `discard`.
    ///
    /// `default_operation` is merge, replace or none. With `commit`, the edit takes effect at once.
    pub fn edit_config(
        session: &mut Session,
        #[sensitive] config: &str,
        #[default("candidate")] target: &str,
        #[default("merge")] default_operation: &str,
        #[default(false)] commit: bool,
    ) -> Result<bool> {
        let target = Datastore::named(target)?;
        let request = contents(config, "config").map(|xml| edit(target, default_operation, xml));
        if target != Datastore::Candidate {
            return session.peer.risk(request?).map(|_| true);
        }
        session.load(request)?;
        match commit {
            true => session.commit()?,
            false => session.keep(),
        }
        Ok(true)
    }

    /// Have the device check a datastore.
    #[function(read_only)]
    pub fn validate(session: &mut Session, #[default("candidate")] source: &str) -> Result<bool> {
        let request = Element::new("validate").with([Datastore::named(source)?.role("source")]);
        session.peer.ask(request).map(|_| true)
    }

    /// Send any operation, as XML, and return what the reply holds.
    pub fn rpc(session: &mut Session, #[sensitive] operation: &str) -> Result<String> {
        let mut operations = contents(operation, "rpc")?;
        ensure!(operations.len() == 1, "expected one operation, found {}", operations.len());
        Ok(listing(&session.peer.risk(operations.remove(0))?.into_children()))
    }

    /// Say whether the device answers.
    #[function(read_only)]
    pub fn connected(session: &mut Session) -> bool {
        session.alive()
    }

    /// Return the host name, the software and the interfaces' names.
    #[function(read_only)]
    pub fn facts(session: &mut Session) -> Result<Map> {
        models::facts(&mut session.peer)
    }

    /// Return the interfaces.
    #[function(read_only)]
    pub fn interfaces(session: &mut Session) -> Result<Map> {
        models::interfaces(&mut session.peer)
    }

    /// Return the interfaces' addresses.
    #[function(read_only)]
    pub fn ipaddrs(session: &mut Session) -> Result<Map> {
        models::ipaddrs(&mut session.peer)
    }

    /// Return the IPv4 neighbours.
    #[function(read_only)]
    pub fn arp(session: &mut Session) -> Result<Vec<Map>> {
        models::arp(&mut session.peer)
    }

    /// Return the configuration in one datastore, or in all that the device has.
    #[function(read_only)]
    pub fn config(session: &mut Session, #[default("all")] source: &str) -> Result<Map> {
        let mut configs = map! { "running" => "", "startup" => "", "candidate" => "" };
        let exists =
            |name: &&str| *name == "running" || session.peer.offers(&format!("capability:{name}"));
        let wanted = match source {
            "all" => ["running", "startup", "candidate"].into_iter().filter(exists).collect(),
            one => vec![one],
        };
        for name in wanted {
            configs.insert(name.into(), get_config(session, name, None)?.into());
        }
        Ok(configs)
    }

    /// Add XML to the candidate, or replace all of it. It is dropped after the job, unless kept.
    pub fn load(
        session: &mut Session,
        #[sensitive] text: &str,
        #[default(false)] replace: bool,
    ) -> Result<()> {
        session.load(contents(text, "config").and_then(|config| {
            ensure!(!(replace && config.is_empty()), "an empty configuration replaces nothing");
            Ok(if replace {
                replacement(config)
            } else {
                edit(Datastore::Candidate, "merge", config)
            })
        }))
    }

    /// Let the candidate outlive this job.
    pub fn keep(session: &mut Session) {
        session.keep();
    }

    /// Show what a commit would change.
    #[function(read_only)]
    pub fn compare(session: &mut Session) -> Result<String> {
        session.compare()
    }

    /// Make the candidate the running configuration.
    pub fn commit(session: &mut Session) -> Result<()> {
        session.commit()
    }

    /// Drop this session's changes to the candidate.
    #[function(alias = "discard_changes")]
    pub fn discard(session: &mut Session) -> Result<()> {
        session.discard()
    }

    /// Undo this session's last commit.
    pub fn rollback(session: &mut Session) -> Result<()> {
        session.rollback()
    }

    /// People write XML with and without the element that goes around it.
    fn contents(xml: &str, wrapper: &str) -> Result<Vec<Element>> {
        let mut elements = brine_xml::parse_all(xml)?;
        let is_wrapper = |element: &Element| {
            let is_netconfs =
                element.attribute("xmlns").is_none_or(|name| name.contains(":netconf:base:"));
            is_netconfs && [wrapper, "data"].contains(&element.name())
        };
        match &elements[..] {
            [only] if is_wrapper(only) => Ok(elements.remove(0).into_children()),
            _ => Ok(elements),
        }
    }

    fn selection(filter: Option<String>) -> Result<Option<Element>> {
        let select = |filter: String| match filter.trim_start().starts_with('/') {
            true => Ok(Element::new("filter")
                .with_attribute("type", "xpath")
                .with_attribute("select", filter)),
            false => contents(&filter, "filter").map(subtree),
        };
        filter.map(select).transpose()
    }
}

//! A session, and the change to the candidate that it may have under way.

use std::time::Duration;

use brine_sdk::driver::Driver;
use brine_sdk::{Context, Map, Result, Value, bail, ensure};
use brine_xml::Element;

use crate::models;
use crate::operations::{Datastore, listing, replacement, subtree};
use crate::peer::Peer;

pub struct Session {
    pub peer: Peer,
    change: Change,
    /// Those that the operator asked for.
    locks: Vec<Datastore>,
    before_last_commit: Option<Vec<Element>>,
}

/// While there is one, the candidate is locked.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    ForThisJob,
    Kept,
}

impl Driver for Session {
    fn open(settings: Map) -> Result<Self> {
        let seconds = settings.get("timeout").and_then(Value::as_i64).context("no timeout")?;
        let peer = Peer::greet(Duration::from_secs(seconds.unsigned_abs()))?;
        Ok(Self { peer, change: Change::None, locks: Vec::new(), before_last_commit: None })
    }

    /// A refusal is an answer too.
    fn alive(&mut self) -> bool {
        let _ = self.get_config(Datastore::Running, Some(subtree(Vec::new())));
        !self.peer.is_broken
    }

    fn grains(&mut self) -> Result<Map> {
        models::grains(&mut self.peer)
    }

    fn settle(&mut self) -> bool {
        (self.change != Change::ForThisJob || self.discard().is_ok()) && !self.peer.is_broken
    }

    fn close(mut self) {
        let _ = self.discard();
        let _ = self.peer.ask(Element::new("close-session"));
    }
}

impl Session {
    pub fn get_config(
        &mut self,
        source: Datastore,
        filter: Option<Element>,
    ) -> Result<Vec<Element>> {
        self.peer.read(Element::new("get-config").with([source.role("source")]).with(filter))
    }

    pub fn lock(&mut self, target: Datastore) -> Result<()> {
        if !self.holds(target) {
            self.peer.ask(Element::new("lock").with([target.role("target")]))?;
        }
        self.locks.retain(|lock| *lock != target);
        self.locks.push(target);
        Ok(())
    }

    pub fn unlock(&mut self, target: Datastore) -> Result<()> {
        if target == Datastore::Candidate && self.change != Change::None {
            bail!("the candidate has changes: commit or discard them first");
        }
        self.peer.ask(Element::new("unlock").with([target.role("target")]))?;
        self.locks.retain(|lock| *lock != target);
        Ok(())
    }

    /// Applies `operation` to the candidate. If anything fails, all of the change is dropped.
    pub fn load(&mut self, operation: Result<Element>) -> Result<()> {
        let loaded = operation.and_then(|operation| {
            self.begin()?;
            self.peer.ask(operation)
        });
        loaded.map(drop).inspect_err(|_| self.abandon())
    }

    pub fn keep(&mut self) {
        if self.change == Change::ForThisJob {
            self.change = Change::Kept;
        }
    }

    pub fn compare(&mut self) -> Result<String> {
        if self.change == Change::None {
            return Ok(String::new());
        }
        let running = listing(&self.get_config(Datastore::Running, None)?);
        let candidate = listing(&self.get_config(Datastore::Candidate, None)?);
        let diff = similar::TextDiff::from_lines(&running, &candidate);
        Ok(diff.unified_diff().header("running", "candidate").to_string())
    }

    pub fn commit(&mut self) -> Result<()> {
        ensure!(self.change != Change::None, "nothing is loaded in this session");
        let committed = self.get_config(Datastore::Running, None).and_then(|before| {
            self.peer.risk(Element::new("commit"))?;
            Ok(before)
        });
        self.before_last_commit = Some(committed.inspect_err(|_| self.abandon())?);
        // The commit stands, whatever becomes of the lock.
        self.peer.is_broken |= self.end().is_err();
        Ok(())
    }

    pub fn discard(&mut self) -> Result<()> {
        if self.change == Change::None {
            return Ok(());
        }
        self.peer.ask(Element::new("discard-changes"))?;
        self.end()
    }

    pub fn rollback(&mut self) -> Result<()> {
        ensure!(
            self.change == Change::None,
            "the candidate has changes: commit or discard them first"
        );
        let before = self.before_last_commit.clone();
        let before =
            before.context("NETCONF can only undo a commit of the session that is open")?;
        self.load(Ok(replacement(before)))?;
        self.commit()
    }

    /// A device refuses the lock while the candidate holds somebody else's changes.
    fn begin(&mut self) -> Result<()> {
        ensure!(
            self.peer.offers("capability:candidate"),
            "the device has no candidate configuration: use `netconf.edit_config target=running`"
        );
        if !self.holds(Datastore::Candidate) {
            self.peer.ask(Element::new("lock").with([Datastore::Candidate.role("target")]))?;
        }
        self.change = Change::ForThisJob;
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        self.change = Change::None;
        match self.holds(Datastore::Candidate) {
            true => Ok(()),
            false => self.unlock(Datastore::Candidate),
        }
    }

    /// Failing that, the end of the session drops the change and the lock.
    fn abandon(&mut self) {
        self.peer.is_broken |= self.discard().is_err();
    }

    fn holds(&self, target: Datastore) -> bool {
        self.locks.contains(&target)
            || target == Datastore::Candidate && self.change != Change::None
    }
}

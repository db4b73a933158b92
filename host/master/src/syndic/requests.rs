//! What a syndic may ask of its upper master. It speaks only for the ids that it is enrolled for.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use brine_model::MinionId;
use brine_protocol::link::Response;
use brine_protocol::syndic::{
    MAX_BATCH, MAX_SUBTREE_MASTERS, MAX_SUBTREE_MINIONS, Step, Subtree, SyndicRequest,
};
use brine_protocol::{Event, Outcome, State};
use brine_value::map;

use super::subtrees::Branch;
use crate::Master;
use crate::link::Session;
use crate::store::Stage;

impl Master {
    pub async fn answer_syndic(
        &self,
        session: &Arc<Session>,
        request: SyndicRequest,
    ) -> Result<Response> {
        check_size(&request)?;
        let syndic = session.id();
        match request {
            SyndicRequest::Catalog => {
                return Ok(Response::Mirror(self.registry.edition().mirror()));
            }
            SyndicRequest::Subtree(subtree) => {
                self.take_subtree(session, Arc::unwrap_or_clone(subtree)).await?;
            }
            SyndicRequest::Matches(number, answer) => session.questions.answer(number, answer),
            SyndicRequest::Steps(steps) => {
                let routed = self.store.routed(syndic.clone(), steps).await?;
                let taken = routed.into_iter().map(|(step, stage)| self.take_step(step, stage));
                futures::future::try_join_all(taken).await?;
            }
            SyndicRequest::Events { batch, events } => {
                // Or they would go round a cycle.
                let branch = self.fleet.below.branch(syndic);
                ensure!(
                    branch.is_some_and(|it| it.is_served_by(session)),
                    "report a subtree first"
                );
                self.take_events_from_below(syndic, batch, events).await?;
            }
        }
        Ok(Response::Stored)
    }

    /// A minion that has a key here speaks for itself.
    pub fn may_claim(&self, syndic: &MinionId, minion: &str) -> bool {
        self.config.syndics.covers(syndic, minion) && !self.keyring.is_accepted(minion)
    }

    async fn take_subtree(&self, session: &Arc<Session>, mut subtree: Subtree) -> Result<()> {
        let syndic = session.id();
        if subtree.masters.contains(&self.identity.public()) {
            self.fleet.below.replace(syndic, Branch { subtree: Arc::default(), session: None });
            self.fleet.announce_change();
            self.store.set_subtree(syndic.clone(), Vec::new()).await?;
            bail!("the syndics form a cycle: this master is itself below {syndic}");
        }
        let foreign = subtree.minions.extract_if(.., |id, _| !self.may_claim(syndic, id.as_str()));
        let foreign: Vec<_> = foreign.map(|(id, _)| id).collect();
        if let Some(first) = foreign.first().filter(|_| session.note_foreign_minions(foreign.len()))
        {
            tracing::warn!(
                "The syndic {syndic} may not speak for {} of its minions, such as {first}: \
                 `syndics` does not give them to it, or they have keys here",
                foreign.len()
            );
        }
        let known = self.fleet.below.branch(syndic);
        if known.is_none_or(|known| !known.subtree.minions.keys().eq(subtree.minions.keys())) {
            self.store
                .set_subtree(syndic.clone(), subtree.minions.keys().cloned().collect())
                .await?;
        }
        let branch = Branch { subtree: Arc::new(subtree), session: Some(session.clone()) };
        let before = self.fleet.below.replace(syndic, branch);
        if !before.as_ref().is_some_and(|before| before.is_served_by(session)) {
            before.into_iter().flat_map(|before| before.session).for_each(|old| old.supersede());
            tracing::info!("The syndic {syndic} is connected");
            let data = map! { "id" => syndic.as_str() };
            drop(self.store.fire(Event::new(format!("salt/syndic/{syndic}/start"), data)));
        }
        self.fleet.announce_change();
        session.wake();
        Ok(())
    }

    async fn take_step(&self, Step { job, minion, outcome }: Step, stage: Stage) -> Result<()> {
        let outcome = match outcome {
            None => {
                self.jobs.accepted(job, &minion).await;
                return Ok(());
            }
            Some(denial) if denial.state == State::NotDelivered && stage == Stage::Running => {
                let why = "the minion accepted the job, and its syndic has lost the record of it";
                Arc::new(Outcome::because(State::ContactLost, why))
            }
            Some(outcome) => outcome,
        };
        Ok(self.jobs.ended(job, &minion, outcome).await?)
    }
}

fn check_size(request: &SyndicRequest) -> Result<()> {
    match request {
        SyndicRequest::Subtree(subtree) => ensure!(
            subtree.minions.len().max(subtree.stranded.len()) <= MAX_SUBTREE_MINIONS
                && subtree.masters.len() <= MAX_SUBTREE_MASTERS,
            "a subtree has at most {MAX_SUBTREE_MINIONS} minions and {MAX_SUBTREE_MASTERS} syndics"
        ),
        SyndicRequest::Steps(steps) => {
            ensure!(steps.len() <= MAX_BATCH, "more than {MAX_BATCH} steps")
        }
        SyndicRequest::Events { events, .. } => {
            ensure!(events.len() <= MAX_BATCH, "more than {MAX_BATCH} events")
        }
        SyndicRequest::Catalog | SyndicRequest::Matches(..) => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use brine_model::JobId;
    use brine_protocol::syndic::Contact;
    use brine_wire::PublicKey;

    use super::*;
    use crate::testing::id;

    #[test]
    fn a_syndics_reports_are_bounded() {
        let subtree = |minions, masters| {
            let minions =
                (0..minions).map(|number| (id(&format!("{number:06}")), Contact::Away)).collect();
            let masters = vec![PublicKey([0; 32]); masters];
            SyndicRequest::Subtree(Arc::new(Subtree { minions, masters, ..Subtree::default() }))
        };
        let (job, event) = (JobId::random(), Arc::new(Event::new("tag", map! {})));
        let steps =
            |count| SyndicRequest::Steps(vec![Step { job, minion: id("a"), outcome: None }; count]);
        let events =
            |count| SyndicRequest::Events { batch: job, events: vec![event.clone(); count] };
        for within in [subtree(100_000, 1000), steps(500), events(500)] {
            check_size(&within).unwrap();
        }
        for beyond in [subtree(100_001, 0), subtree(0, 1001), steps(501), events(501)] {
            check_size(&beyond).unwrap_err();
        }
    }
}

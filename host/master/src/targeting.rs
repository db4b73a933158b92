//! Resolving a target to minions, here on the master, so that a preview equals the run.

use std::collections::BTreeSet;
use std::time::Duration;

use brine_model::MinionId;
use brine_protocol::operator::{Presence, Refusal, Targeted};
use brine_protocol::syndic::Question;
use brine_target::{Expression, Kind, Nodegroups, Target, Verdict};

use crate::Master;

/// How long a minion that was accepted a moment ago may take to report its grains.
const NEWCOMER_WAIT: Duration = Duration::from_secs(1);

const SYNDIC_WAIT: Duration = Duration::from_secs(5);

impl Master {
    pub fn parse_target(&self, expression: &Expression) -> Result<Target, Refusal> {
        Target::parse(expression, &self.rules().nodegroups).map_err(Refusal::malformed_target)
    }

    /// Whether a pattern on pillar matches would tell a minion another's secret, letter by letter.
    pub fn check_target_of_minion(&self, target: &Expression) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.rules().minion_pillar_patterns || !searches_pillar(target),
            "a minion may target by a pillar's exact value only, unless the master has \
             `minion_pillar_patterns: True`"
        );
        Ok(())
    }

    /// Sorted: those with a key here, and those below syndics.
    pub fn all_minions(&self) -> Vec<MinionId> {
        let mut ids = self.fleet.below.minions();
        ids.extend(self.keyring.accepted());
        ids.into_iter().collect()
    }

    /// Sorted. A minion of which it cannot be said whether it matches is named, and excluded.
    pub async fn resolve(&self, expression: &Expression) -> Result<Vec<Targeted>, Refusal> {
        self.resolve_with(expression, &self.rules().nodegroups, SYNDIC_WAIT).await
    }

    /// `patience` is how long syndics may take to say which of their minions match.
    pub async fn resolve_with(
        &self,
        expression: &Expression,
        nodegroups: &Nodegroups,
        patience: Duration,
    ) -> Result<Vec<Targeted>, Refusal> {
        let target = Target::parse(expression, nodegroups).map_err(Refusal::malformed_target)?;
        if let Some(listed) = target.literal_ids() {
            return self.resolve_list(listed);
        }
        let question =
            || Question { target: expression.clone(), nodegroups: nodegroups.clone(), patience };
        let (mut targeted, below) =
            tokio::try_join!(self.match_own(&target), self.match_below(&target, question))?;
        targeted.extend(below);
        targeted.sort_by(|one, other| one.minion.cmp(&other.minion));
        targeted.dedup_by(|one, other| one.minion == other.minion);
        Ok(targeted)
    }

    async fn match_own(&self, target: &Target) -> Result<Vec<Targeted>, Refusal> {
        let ids = self.keyring.accepted();
        let targeted = self.match_each(target, &ids).await?;
        let undecided = targeted.iter().filter(|t| matches!(t.presence, Presence::Excluded(_)));
        let newcomers: Vec<_> =
            undecided.map(|t| t.minion.clone()).filter(|id| !self.fleet.is_connected(id)).collect();
        if newcomers.is_empty() || !self.keyring.has_just_changed() {
            return Ok(targeted);
        }
        let _ = tokio::time::timeout(NEWCOMER_WAIT, self.fleet.await_arrival(&newcomers)).await;
        self.match_each(target, &ids).await
    }

    async fn match_each(
        &self,
        target: &Target,
        ids: &[MinionId],
    ) -> Result<Vec<Targeted>, Refusal> {
        if target.needs_pillar() {
            self.fleet.complete_pillars(ids).await;
        }
        let mut targeted = Vec::new();
        for id in ids {
            let member = self.fleet.member(id);
            let undecided = |why| Presence::Excluded(format!("it may match the target, but {why}"));
            let presence = match member.matches(id, target).map_err(Refusal::malformed_target)? {
                Verdict::No => continue,
                Verdict::Yes => self.presence(id),
                Verdict::Unknown if member.facts.is_none() => {
                    undecided("its grains are not known yet")
                }
                Verdict::Unknown => undecided("its pillar does not compile"),
            };
            targeted.push(Targeted { minion: id.clone(), presence });
        }
        Ok(targeted)
    }

    fn resolve_list(&self, listed: &[String]) -> Result<Vec<Targeted>, Refusal> {
        let ids = listed.iter().filter(|id| !id.is_empty()).map(|id| id.parse());
        let ids: BTreeSet<MinionId> =
            ids.collect::<Result<_, _>>().map_err(Refusal::malformed_target)?;
        let is_accepted =
            |id: &MinionId| self.keyring.is_accepted(id.as_str()) || self.fleet.below.lists(id);
        if !ids.iter().any(is_accepted) {
            return Ok(Vec::new());
        }
        let targeted = |minion| match is_accepted(&minion) {
            true => Targeted { presence: self.presence(&minion), minion },
            false => Targeted {
                presence: Presence::Excluded("it has no accepted key".to_owned()),
                minion,
            },
        };
        Ok(ids.into_iter().map(targeted).collect())
    }

    pub fn presence(&self, id: &MinionId) -> Presence {
        if self.fleet.is_connected(id) { Presence::Connected } else { Presence::Away }
    }
}

/// Errs towards yes. Nodegroups are the master's own words, and pass.
fn searches_pillar(Expression { kind, text, .. }: &Expression) -> bool {
    let has_wildcard = |text: &str| text.contains(['*', '?', '[']);
    match kind {
        Kind::PillarPcre => true,
        Kind::Pillar => has_wildcard(text),
        Kind::Compound => text.match_indices('@').any(|(at, _)| {
            // The engine's letter, which a delimiter may follow.
            let has_engine = |letter| text[..at].chars().rev().take(2).any(|c| c == letter);
            let is_end = |c: char| c.is_whitespace() && !text.contains('"');
            has_engine('J') || has_engine('I') && text[at..].split(is_end).take(1).any(has_wildcard)
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_on_pillar_are_found_in_any_spelling() {
        let searches = |text| searches_pillar(&Expression::new(Kind::Compound, text));
        for text in
            ["I@a:s*", "web1 and (J@a:s)", "not I|@a|?", "\"I@a:b c*\"", "I@*:b", "I@@a@[s]"]
        {
            assert!(searches(text), "{text}");
        }
        for text in ["I@a:s and web*", "G@os:Deb* or I@a:b", "E@web.*"] {
            assert!(!searches(text), "{text}");
        }
    }
}

//! Which minions below a target is for. Ids are judged here; grains and pillar, by their syndic.

use std::collections::{BTreeMap, HashMap};

use brine_model::MinionId;
use brine_protocol::operator::{Presence, Refusal, Targeted};
use brine_protocol::syndic::Question;
use brine_target::{Candidate, Target, Verdict};
use futures::future::try_join_all;

use super::subtrees::Branch;
use crate::Master;

/// Where two syndics have one minion, the greater finding counts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Undecided(String),
    No,
    Yes,
}

impl Master {
    pub async fn match_below(
        &self,
        target: &Target,
        question: impl Fn() -> Question,
    ) -> Result<Vec<Targeted>, Refusal> {
        let branches = self.fleet.below.branches();
        let asked = branches.iter().map(|(id, branch)| judge(id, branch, target, &question));
        let mut findings: Vec<_> = try_join_all(asked).await?.into_iter().flatten().collect();
        findings.sort();
        let best: BTreeMap<_, _> = findings.into_iter().collect();

        let targeted = |(minion, finding): (&MinionId, Finding)| {
            let presence = match finding {
                Finding::No => return None,
                Finding::Yes => self.presence(minion),
                Finding::Undecided(why) => Presence::Excluded(why),
            };
            Some(Targeted { minion: minion.clone(), presence })
        };
        let unheard = self.keyring.accepted_syndics().filter(|id| !branches.contains_key(*id));
        let why = "this syndic has not said yet which minions are below it";
        let unheard = unheard.map(|id| (id, Finding::Undecided(why.to_owned())));
        let claimed = best.into_iter().filter(|(id, _)| !self.keyring.is_accepted(id.as_str()));
        Ok(claimed.chain(unheard).filter_map(targeted).collect())
    }
}

async fn judge<'a>(
    syndic: &MinionId,
    branch: &'a Branch,
    target: &Target,
    question: impl Fn() -> Question,
) -> Result<Vec<(&'a MinionId, Finding)>, Refusal> {
    let (mut findings, mut open) = (Vec::new(), Vec::new());
    for id in branch.subtree.minions.keys() {
        let candidate = Candidate { id: id.as_str(), grains: None, pillar: None };
        match target.matches(&candidate).map_err(Refusal::malformed_target)? {
            Verdict::Yes => findings.push((id, Finding::Yes)),
            Verdict::Unknown => open.push(id),
            Verdict::No => {}
        }
    }
    let answer = match &branch.session {
        Some(session) if !open.is_empty() => session.questions.ask(question()).await.transpose()?,
        _ => None,
    };
    let answer: Option<HashMap<_, _>> =
        answer.map(|matches| matches.into_iter().map(|it| (it.minion, it.presence)).collect());
    let silence = if branch.session.is_some() { "did not answer" } else { "is not connected" };
    let finding = |id| match answer.as_ref().map(|answer| answer.get(id)) {
        None => Finding::Undecided(format!(
            "it may match the target, but its syndic {syndic} {silence}"
        )),
        Some(None) => Finding::No,
        Some(Some(Presence::Excluded(why))) => Finding::Undecided(why.clone()),
        Some(Some(_)) => Finding::Yes,
    };
    findings.extend(open.into_iter().map(|id| (id, finding(id))));
    Ok(findings)
}

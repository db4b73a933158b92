//! A master that notes what it is asked, and answers from the test's script.

use brine_manifest::Access;
use brine_manifest::rule::Errand;

pub use super::generated::master::master::{Call, Target};
use super::{Outcome, decode, encode};
use crate::Value;
use crate::testing::State;

pub fn send_event(tag: &str, data: &[u8]) -> Outcome<()> {
    note(Errand::Events, vec![tag.into(), decode(data)?])
}

pub fn mine_get(target: &Target, name: &str) -> Outcome<Vec<u8>> {
    ask(Errand::MineGet, vec![decode(&target.expression)?, (&target.kind).into(), name.into()])
}

pub fn mine_set(entries: &[u8], clear: bool) -> Outcome<()> {
    note(Errand::MineSet, vec![decode(entries)?, clear.into()])
}

pub fn publish(target: &Target, call: &Call) -> Outcome<Vec<u8>> {
    let target = [decode(&target.expression)?, (&target.kind).into()];
    ask(Errand::Publish, [target, [(&call.function).into(), decode(&call.arguments)?]].concat())
}

pub fn runner(call: &Call) -> Outcome<Vec<u8>> {
    ask(Errand::Runner, vec![(&call.function).into(), decode(&call.arguments)?])
}

fn note(errand: Errand, arguments: Vec<Value>) -> Outcome<()> {
    State::guarded(Access::Master(errand), |state| {
        state.errands.push((errand, arguments));
        Ok(())
    })
}

fn ask(errand: Errand, arguments: Vec<Value>) -> Outcome<Vec<u8>> {
    note(errand, arguments)?;
    encode(&State::with(|state| state.master_answers.answer(&errand, "master")))
}

//! Following events for an operator, and firing one.

use anyhow::{Result, bail};
use brine_protocol::Event;
use brine_protocol::operator::{FireEvent, FollowEvents, Heard};
use brine_value::{Value, map};

use super::Answer;
use crate::Master;

pub(super) async fn follow(
    master: &Master,
    mut answer: Answer<'_, FollowEvents>,
    FollowEvents { tags }: FollowEvents,
) -> Result<()> {
    let mut subscription = master.events.subscribe(tags);
    answer.send(Heard::Listening).await?;
    loop {
        let heard = tokio::select! {
            heard = subscription.next() => heard,
            left = answer.abandoned() => return Err(left),
        };
        answer.send(heard).await?;
    }
}

pub(super) async fn fire(
    master: &Master,
    user: &str,
    FireEvent { tag, data }: FireEvent,
) -> Result<()> {
    let Value::Map(mut data) = master.admit_event(&tag, &data)? else {
        bail!("an event's data must be a mapping")
    };
    data.extend(map! { "_user" => user });
    Ok(master.store.fire(Event::new(tag, data)).await?)
}

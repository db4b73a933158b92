//! The `state.event`, `event` and `returners` runners.

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use brine_model::Jid;
use brine_output::{Indent, Options, Outputter, inert, render};
use brine_protocol::Packed;
use brine_protocol::operator::{Backlog, FireEvent, FollowEvents, Heard, ListReturners};
use brine_target::python_regex;
use brine_value::{Map, Value, glob, map};

use super::Context;
use crate::terminal::complain;

/// A line for each event: its tag, a tab, and its data as JSON.
pub async fn follow(mut context: Context) -> Result<Value> {
    let (tagmatch, quiet) = (context.text("tagmatch").to_owned(), context.flag("quiet"));
    let indent = if context.flag("pretty") { Indent::Pretty } else { Indent::Compact };
    let options = Options { indent: Some(indent), ..Options::default() };
    let mut left = context.arguments["count"].as_i64().filter(|count| *count >= 0);
    // As in Salt, it is a glob or a regular expression. The master sifts by globs alone.
    let may_be_regex = tagmatch.contains(['.', '+', '(', '|', '\\', '^', '$', '{']);
    let regex = python_regex(&format!(r"\A(?:{tagmatch})\Z")).ok().filter(|_| may_be_regex);
    let tags = vec![if regex.is_some() { "*".to_owned() } else { tagmatch.clone() }];
    let is_wanted = |tag: &str| {
        glob::matches(&tagmatch, tag)
            || regex.as_ref().is_some_and(|regex| regex.is_match(tag).unwrap_or(false))
    };
    let mut heard = context.client.ask(FollowEvents { tags })?;
    while left != Some(0)
        && let Some(heard) = heard.next().await?
    {
        match heard {
            Heard::Listening => tracing::info!("Listening for events"),
            Heard::Missed(count) => {
                complain(format_args!(
                    "Missed {count} events, which came faster than they were read"
                ));
            }
            Heard::Event(event) if is_wanted(&event.tag) => {
                left = left.map(|left| left - 1);
                if !quiet {
                    let data = render(Outputter::Json, &event.data.unpack()?, &options);
                    match write!(io::stdout(), "{}\t{data}", inert(&event.tag)) {
                        Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                        written => written?,
                    }
                }
            }
            Heard::Event(_) => {}
        }
    }
    Ok(Value::Null)
}

pub async fn send(mut context: Context) -> Result<Value> {
    let (tag, data) = (context.text("tag").to_owned(), Packed::new(&context.arguments["data"]));
    context.client.one(FireEvent { tag, data }).await?;
    Ok(true.into())
}

pub async fn backlog(mut context: Context) -> Result<Value> {
    let describe = |backlog: Backlog| {
        let oldest = backlog.oldest.map(|time| Jid::from_microseconds((time * 1e6) as i64).time());
        let fields = map! {
            "waiting" => backlog.records,
            "bytes" => backlog.bytes,
            "oldest" => oldest.map(|time| format!("{time:.0}")),
            "dropped" => backlog.dropped,
            "last_dropped" => backlog.last_dropped,
            "error" => backlog.error,
        };
        (backlog.returner.into(), fields.into())
    };
    Ok(context
        .client
        .all(ListReturners {})
        .await?
        .into_iter()
        .map(describe)
        .collect::<Map>()
        .into())
}

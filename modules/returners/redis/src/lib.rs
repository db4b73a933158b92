//! The `redis` returner. Each write has the same effect when it is repeated.

mod client;

use brine_sdk::Result;
use brine_sdk::returner::{Kind, Record};
use brine_sink::{Options, field, json, keyed};

use client::{Client, Command, command};

const DEFAULT_KEEP_SECONDS: u64 = 86_400;

/// Stores jobs and results in Redis, under Salt's keys.
#[brine_sdk::returner(requests = ["net:tcp://*:*", "read:/"])]
mod redis {
    use super::*;

    pub fn deliver(records: &[Record], options: Options) -> Result<()> {
        options.refuse(&["cluster_mode", "unix_socket_path"])?;
        let keep = options.number("keep_jobs_seconds", DEFAULT_KEEP_SECONDS)?;
        let commands: Vec<_> = records.iter().flat_map(|record| commands(record, keep)).collect();
        if commands.is_empty() {
            return Ok(());
        }
        Client::connect(&options)?.run(&commands)
    }
}

fn commands(record: &Record, keep_seconds: u64) -> Vec<Command> {
    let [jid, minion, function] = ["jid", "id", "fun"].map(|name| field(record, name));
    let (key, mut commands) = match record.kind {
        Kind::Event => return Vec::new(),
        Kind::Job => {
            let key = format!("load:{jid}");
            let store = command(["SET", &key, &json(&keyed(record))]);
            (key, vec![store])
        }
        Kind::Result => {
            let (key, result) = (format!("ret:{jid}"), json(&keyed(record)));
            let store = match record.tag.split('/').nth(3) {
                // The minion itself may have stored the answer that its master never heard.
                Some("unanswered") => vec![command(["HSETNX", &key, &minion, &result])],
                _ => vec![
                    command(["HSET", &key, &minion, &result]),
                    command(["SET", &format!("{minion}:{function}"), &jid]),
                    command(["SADD", "minions", &minion]),
                ],
            };
            (key, store)
        }
    };
    if keep_seconds > 0 {
        commands.push(command(["EXPIRE", &key, &keep_seconds.to_string()]));
    }
    commands
}

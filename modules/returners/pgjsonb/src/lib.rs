//! The `pgjsonb` returner.
//!
//! Salt's tables have no unique key for a result or an event. So a record's key goes into its JSON,
//! and a row is added only if none has that key, under a lock on the key.

mod client;
mod login;

use std::collections::BTreeSet;

use brine_sdk::returner::{Kind, Record};
use brine_sdk::{Result, Value};
use brine_sink::{Options, field, jsonb, keyed};

use client::Client;

const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtext('brine'), hashtext($1))";

const ADD_JOB: &str = "INSERT INTO jids (jid, load) VALUES ($1, $2::jsonb) ON CONFLICT DO NOTHING";

// The casts cut what is too long for Salt's columns. The JSON has it whole.
const ADD_RESULT: &str = "
    INSERT INTO salt_returns (fun, jid, return, id, success, full_ret, alter_time)
    SELECT $1::varchar(50), $2, $3::jsonb, $4, $5, $6::jsonb, to_timestamp($7::float8)
    WHERE NOT EXISTS (
        SELECT FROM salt_returns WHERE jid = $2 AND id = $4 AND full_ret ->> '_key' = $8)";

const ADD_EVENT: &str = "
    INSERT INTO salt_events (tag, data, master_id, alter_time)
    SELECT $1::varchar(255), $2::jsonb, $3, to_timestamp($4::float8)
    WHERE NOT EXISTS (
        SELECT FROM salt_events
        WHERE tag = $1::varchar(255) AND data @> jsonb_build_object('_key', $5))";

/// Stores jobs, results and events in PostgreSQL, in Salt's tables.
#[brine_sdk::returner(requests = ["net:tcp://*:*", "read:/"])]
mod pgjsonb {
    use super::*;

    pub fn deliver(records: &[Record], options: Options) -> Result<()> {
        let mut client = Client::connect(&options)?;
        // In one order everywhere, so that a master and a minion cannot deadlock.
        for key in BTreeSet::from_iter(records.iter().map(|record| &record.key)) {
            client.add(LOCK, &[key])?;
        }
        for record in records {
            add(&mut client, record, options.master_id())?;
        }
        client.commit()
    }
}

fn add(client: &mut Client, record: &Record, master: Option<&str>) -> Result<()> {
    let Record { kind, key, tag, time, data } = record;
    let (whole, time) = (jsonb(&keyed(record)), time.to_string());
    let [jid, id, function, success] = ["jid", "id", "fun", "success"].map(|n| field(record, n));
    match kind {
        Kind::Job => client.add(ADD_JOB, &[&jid, &whole])?,
        Kind::Result => {
            let value = jsonb(data.get("return").unwrap_or(&Value::Null));
            let success = success.to_lowercase();
            client
                .add(ADD_RESULT, &[&function, &jid, &value, &id, &success, &whole, &time, key])?;
        }
        Kind::Event => {}
    }
    master.map_or(Ok(()), |master| client.add(ADD_EVENT, &[tag, &whole, master, &time, key]))
}

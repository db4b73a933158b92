//! Real PostgreSQL and Redis.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::servers::{REDIS_PORT, Redis, login, postgres_for_salt};
use super::{QUEUE, SECRET, backlog, master_backlog, start};
use crate::harness::postgres::PASSWORD;
use crate::harness::{Fleet, eventually, run};

fn password() -> String {
    format!("returner.pgjsonb.pass: {}\n", json!(PASSWORD))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hundred_jobs_while_postgresql_is_down_become_a_hundred_rows_by_either_route() {
    let fleet = Fleet::new();
    let mut postgres = postgres_for_salt(&fleet, &["salt", "central"]);
    let master = format!(
        "id: hq\nevent_return: pgjsonb\nreturner.pgjsonb.db: central\n{}{}",
        login(&postgres),
        password()
    );
    let pillar = format!("token: {SECRET}\n{}", password());
    let minion = login(&postgres);
    let mut daemons = start(&fleet, &master, &minion, &pillar);
    postgres.stop();
    for number in 0..100 {
        fleet.result("web1", &["test.echo", &number.to_string(), "--return=pgjsonb"]);
    }
    assert_eq!(backlog(&fleet, "pgjsonb")["waiting"], 100);
    assert!(master_backlog(&fleet, "pgjsonb")["waiting"].as_u64().unwrap() >= 200);
    daemons.0.stop(Signal::SIGKILL);
    daemons.1.stop(Signal::SIGKILL);
    // For a second delivery of everything, as after a crash before the queue was updated.
    run(fleet.command("cp").args(["-a", QUEUE, "copy"]), "").ok();

    let mut daemons = start(&fleet, &master, &minion, &pillar);
    postgres.resume();
    let rows = "SELECT count(*), count(DISTINCT return) FROM salt_returns \
                WHERE fun = 'test.echo' AND id = 'web1' AND success = 'true'";
    for database in ["salt", "central"] {
        eventually("100 rows", || postgres.query(database, rows) == "100|100");
    }
    let jobs = "SELECT count(*) FROM jids WHERE load ->> 'fun' = 'test.echo'";
    let events = "SELECT count(*) FROM salt_events \
                  WHERE master_id = 'hq' AND data ->> 'fun' = 'test.echo'";
    assert_eq!([jobs, events].map(|sql| postgres.query("central", sql)), ["100", "200"]);

    daemons.1.stop(Signal::SIGTERM);
    run(fleet.command("cp").args(["-aT", "copy", QUEUE]), "").ok();
    daemons.1 = fleet.minion("web1", &minion);
    assert_eq!(fleet.result("web1", &["pillar.get", "token", "--return=pgjsonb"]), SECRET);
    for database in ["salt", "central"] {
        let sensitive = "SELECT return FROM salt_returns WHERE fun = 'pillar.get'";
        eventually("a row", || postgres.query(database, sensitive).contains("withheld"));
        assert_eq!(postgres.query(database, rows), "100|100");
        let all = postgres.query(database, "TABLE jids; TABLE salt_returns; TABLE salt_events");
        assert!(!all.contains("marker"));
    }
    assert!(!daemons.0.log().contains("marker") && !daemons.1.log().contains("marker"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_takes_any_text_and_a_refusal_names_its_cause() {
    let fleet = Fleet::new();
    let postgres = postgres_for_salt(&fleet, &["salt"]);
    fleet.configure_minion("local", &(login(&postgres) + &password()));
    fleet.write("odd", "'); DROP TABLE salt_returns; -- \0 \\u0000 żółw");
    fleet.call(&["file.read", &fleet.at("odd"), "--return=pgjsonb"]).ok();
    assert_eq!(
        postgres.query("salt", "SELECT return #>> '{}' FROM salt_returns"),
        "'); DROP TABLE salt_returns; -- \u{fffd} \\u0000 żółw"
    );
    for (keywords, cause) in [
        (json!({"pass": "wrong"}), "password authentication failed"),
        (json!({"sslrootcert": "system"}), "TLS failed"),
        (json!({"sslrootcert": postgres.path("own.pem")}), "invalid peer certificate"),
        (json!({"sslrootcert": "None", "sslmode": "prefer"}), "; before that, TLS failed"),
        (json!({"sslmode": "disable"}), "no encryption"),
        (json!({"sslcert": "/client.pem"}), "`sslcert` is not supported"),
        (json!({"port": "many"}), "`port` must be a number"),
    ] {
        let keywords = format!("--return_kwargs={keywords}");
        fleet.call(&["test.ping", "--return=pgjsonb", &keywords]).ok().says(cause);
    }
    assert_eq!(postgres.query("salt", "SELECT count(*) FROM salt_returns"), "1");
}

#[test]
#[ignore = "needs Redis"]
fn redis_gets_salts_keys() {
    let fleet = Fleet::new();
    let redis = Redis::start(&fleet);
    let options = format!(
        "redis.host: {}\nredis.port: {REDIS_PORT}\nredis.ssl_ca_certs: {}\nredis.password: {}\n",
        fleet.address,
        fleet.at("own.pem"),
        json!(PASSWORD)
    );
    let master = format!("{options}redis.db: '2'\nevent_return: redis\nkeep_jobs_seconds: 3600");
    let (_master, minion) = start(&fleet, &master, "", &options);
    let jid = fleet.start_job(&["web1", "test.echo", "a\r\nb", "--return=redis"]);
    let stored = |database, words: &[&str]| -> Value {
        serde_json::from_str(&redis.ask(database, words)).unwrap()
    };
    for (database, kept_for) in [(0, 86_400), (2, 3600)] {
        let ttl = || redis.ask(database, &["TTL", &format!("ret:{jid}")]).parse::<i64>().unwrap();
        eventually("the result", || (kept_for - 600..=kept_for).contains(&ttl()));
        assert_eq!(stored(database, &["HGET", &format!("ret:{jid}"), "web1"])["return"], "a\r\nb");
        assert_eq!(redis.ask(database, &["GET", "web1:test.echo"]), jid);
        assert_eq!(redis.ask(database, &["SMEMBERS", "minions"]), "web1");
    }
    assert_eq!(stored(2, &["GET", &format!("load:{jid}")])["tgt"], "web1");

    fleet.result("web1", &["test.ping", "--return=redis", "--return_kwargs={\"db\": 99}"]);
    minion.await_log("Redis says: ERR DB index is out of range");
    assert_eq!(redis.ask(0, &["EXISTS", "web1:test.ping"]), "0");
}

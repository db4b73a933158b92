//! 100,000 jobs through one master, which must level off.

use std::time::Duration;

use brine_protocol::operator::ShowJob;

use crate::harness::Fleet;
use crate::harness::client::Client;
use crate::samples::Samples;
use crate::usage::descriptors;

const ROUNDS: usize = 10;
const CLIENTS: usize = 4;
const JOBS_FOR_EACH: usize = 2500;
const MINION_FORGETS_AFTER: Duration = Duration::from_secs(80);

pub fn run() {
    let fleet = Fleet::new();
    // A small cache, so that it fills well before the end.
    let master =
        fleet.master("auto_accept: True\nlog_level: warning\njob_cache_mb: 24\nloop_interval: 1");
    let minion = fleet.minion("web1", "log_level: warning");
    fleet.await_minion("web1");
    let connect = || Client::connect(&fleet.path("master"));
    println!(
        "| Jobs | Master | Minion | Descriptors | Database | A look-up |\n|---|---|---|---|---|---|"
    );
    for round in 1..=ROUNDS {
        std::thread::scope(|scope| {
            for _ in 0..CLIENTS {
                scope.spawn(|| work(connect()));
            }
        });
        let mut client = connect();
        let (jid, _) = client.run("web1", "test.ping", &[]);
        let look_up = Samples::of(101, || assert_eq!(client.ask(ShowJob { jid }).len(), 2));
        let database =
            fleet.path("master/var/lib/brine/master/master.db").metadata().unwrap().len();
        println!(
            "| {} | {:.1} MB | {:.1} MB | {} and {} | {} MB | {:.0?} |",
            round * CLIENTS * JOBS_FOR_EACH,
            master.megabytes("VmRSS"),
            minion.megabytes("VmRSS"),
            descriptors(master.pid()),
            descriptors(minion.pid()),
            database >> 20,
            look_up.median(),
        );
    }
    std::thread::sleep(MINION_FORGETS_AFTER);
    println!("the minion, once it has forgotten them: {:.1} MB", minion.megabytes("VmRSS"));
}

/// Every tenth job starts a program, and goes through the minion's journal.
fn work(mut client: Client) {
    // The default. A minion remembers such a job for a minute more.
    client.timeout = Duration::from_secs(5);
    for number in 0..JOBS_FOR_EACH {
        let (text, echo) = (number.to_string(), format!("echo {number}"));
        let (function, word) =
            if number % 10 == 0 { ("cmd.run", &echo) } else { ("test.echo", &text) };
        assert_eq!(client.run("web1", function, &[word]).1[0].to_string(), text);
    }
}

//! From a minion's first connection to a job's result.

use crate::harness::{BRINE, Fleet, eventually, run};

#[test]
fn a_new_minion_is_accepted_and_runs_jobs() {
    let fleet = Fleet::new();
    // It starts before its master, and with nothing compiled.
    let minion = fleet.minion(
        "web1",
        &format!("compiled_cache_dir: {}", fleet.at("own-cache")),
    );
    minion.await_log("No session with the master");
    let _master = fleet.master("");
    let listing = "Accepted Keys:\nDenied Keys:\nUnaccepted Keys:\nweb1\nRejected Keys:\n";
    eventually("its key", || fleet.brine(&["key", "-L"]).stdout == listing);
    assert_eq!(
        fleet
            .path("web1/var/cache/brine/minion/modules")
            .read_dir()
            .unwrap()
            .count(),
        0
    );

    run(fleet.command(BRINE).args(["key", "-A"]), "\n")
        .ok()
        .says("Key for minion web1 accepted.");
    assert_eq!(
        fleet.brine(&["*", "test.ping"]).ok().stdout,
        "web1:\n    True\n"
    );
    let uname = run(fleet.command("uname").arg("-a"), "").stdout;
    assert_eq!(
        fleet.brine(&["web*", "cmd.run", "uname -a"]).ok().stdout,
        format!("web1:\n    {uname}")
    );
}

//! The state modules, through `brine call`, against what Salt does with the same states.

mod authors;
mod devices;
mod promises;
mod scenario;
mod web;

use serde_json::{Value, json};

use crate::harness::{Fleet, Ran};
use scenario::Scenario;

/// A test of Brine against each recording, and one of the recording against Salt.
macro_rules! scenarios {
    ($($(#[$needs:meta])* $name:ident: $ground:ident,)*) => {
        $(
            #[test]
            $(#[$needs])*
            fn $name() {
                Scenario::$ground(stringify!($name)).check_brine();
            }
        )*

        mod recorded {
            $(
                #[test]
                #[ignore = "needs Salt, and what the scenario needs"]
                fn $name() {
                    super::Scenario::$ground(stringify!($name)).check_salt();
                }
            )*
        }
    };
}

scenarios! {
    files: in_folder,
    edits: in_folder,
    commands: in_folder,
    archives: in_folder,
    #[ignore = "needs root, cron and openssl, on Debian or Ubuntu"]
    system: on_machine,
    #[ignore = "needs root, on Debian or Ubuntu"]
    packages: on_machine,
}

/// Gives the minion `local` the file `it.sls`, in which `@/` stands for the scratch folder.
fn write_states(fleet: &Fleet, states: &str) {
    fleet.write("local/srv/salt/it.sls", states.replace("@/", &fleet.at("")));
}

/// Each state's result, comment and changes, by its id.
#[track_caller]
fn outcomes(ran: &Ran) -> Value {
    let all = ran.json();
    let states = all.as_object().and_then(|minions| minions.values().next()?.as_object());
    let outcome = |(key, state): (&String, &Value)| {
        let id = key.split("_|-").nth(1).unwrap().to_owned();
        (id, json!([state["result"], state["comment"], state["changes"]]))
    };
    states.unwrap_or_else(|| panic!("{ran:?}")).iter().map(outcome).collect()
}

#[track_caller]
fn assert_failed(outcome: &Value, cause: &str) {
    assert!(outcome[0] == false && outcome[1].as_str().unwrap().contains(cause), "{outcome}");
}

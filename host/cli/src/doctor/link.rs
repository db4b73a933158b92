//! The way from a minion, a device or a syndic to one master.

use brine_minion::link::{Reach, Route};
use brine_model::MinionId;
use brine_wire::Identity;

use super::Report;

/// Returns whether the master is there, and is the expected one.
pub async fn examine(
    route: &Route,
    id: &MinionId,
    identity: Option<&Identity>,
    report: &mut Report,
) -> bool {
    let master = format!("The master {}", route.address);
    let own =
        identity.map(|identity| identity.public().fingerprint().to_string()).unwrap_or_default();
    let reach = route.probe(id, identity).await;
    match &reach {
        Reach::Unreachable(why) => report.fail(
            format_args!("{master} cannot be reached: {why:#}"),
            "Check its address in the config, that it runs, and that no firewall closes that port",
        ),
        Reach::NoBrineMaster => report.fail(
            format_args!("{master} does not answer as a Brine master"),
            "Name its `ret_port`, not its `publish_port`; a Salt master must be replaced first",
        ),
        Reach::WrongKey(why) => report.fail(
            format_args!("{master} is not the expected one: {why:#}"),
            "Compare with `brine key -f master.pub` on the master. If that differs, another machine has its address",
        ),
        Reach::NotMet(key) => report.warn(
            format_args!("{master} answers with the key {}, and {id} has not been to it yet", key.fingerprint()),
            format_args!("Start the daemon; then, on the master: brine key -a {id}"),
        ),
        Reach::Pending => report.fail(
            format_args!("{master} has not accepted the key of {id} yet"),
            format_args!("On the master, see that `brine key -f {id}` shows {own}, and run: brine key -a {id}"),
        ),
        Reach::Refused(why) => report.fail(
            format_args!("{master} turns {id} away: {why:#}"),
            format_args!("On the master, compare `brine key -f {id}` with this key, {own}; `brine key -d {id}` starts over"),
        ),
        Reach::NoPublishPort(address) => report.fail(
            format_args!("{master} accepts {id}, but no job can come from {address}"),
            "Open that port too in the firewall, or mend `publish_port`",
        ),
        Reach::Welcome => report.ok(format_args!("{master} accepts {id}, and both its ports answer")),
    }
    !matches!(reach, Reach::Unreachable(_) | Reach::NoBrineMaster | Reach::WrongKey(_))
}

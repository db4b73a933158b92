//! The states.

use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, bail, function, map};

use crate::service::Service;

const AS_DESIRED: &str = "in the desired state";

/// Keep a service running and, with `enable`, starting at boot. When a watched state changes, it
/// is restarted, or with `reload` reloaded.
#[function(state)]
pub fn running(
    name: &str,
    run: Run,
    enable: Option<bool>,
    _sig: Option<&str>,
    init_delay: Option<f64>,
    no_block: Option<bool>,
    #[default(false)] unmask: bool,
    #[default(false)] unmask_runtime: bool,
    _reload: Option<bool>,
    _full_restart: Option<bool>,
    _force: Option<bool>,
) -> Result<Outcome> {
    let service = Service { name, test: run.test, init_delay, no_block };
    if service.is_missing() {
        return Ok(missing(&service, Some("started"), false));
    }
    let unmasked = unmask.then(|| service.set_masked(false, unmask_runtime)).transpose()?;
    let mut outcome = keep(&service, true, enable)?;
    if let Some(unmasked) = unmasked {
        outcome.comment += &format!("\n{}", unmasked.comment);
    }
    Ok(outcome)
}

/// Keep a service stopped and, with enable=False, from starting at boot.
#[function(state)]
pub fn dead(
    name: &str,
    run: Run,
    enable: Option<bool>,
    _sig: Option<&str>,
    init_delay: Option<f64>,
    no_block: Option<bool>,
) -> Result<Outcome> {
    let service = Service { name, test: run.test, init_delay, no_block };
    match service.is_missing() {
        true => Ok(missing(&service, Some("stopped"), true)),
        false => keep(&service, false, enable),
    }
}

/// Keep a service starting at boot, whether or not it runs now.
#[function(state)]
pub fn enabled(name: &str, run: Run) -> Result<Outcome> {
    let service = Service { name, test: run.test, ..Service::default() };
    match service.is_missing() {
        true => Ok(missing(&service, Some("enabled"), false)),
        false => service.set_enabled(true, AS_DESIRED),
    }
}

/// Keep a service from starting at boot, whether or not it runs now.
#[function(state)]
pub fn disabled(name: &str, run: Run) -> Result<Outcome> {
    let service = Service { name, test: run.test, ..Service::default() };
    match service.is_missing() {
        true => Ok(missing(&service, None, true)),
        false => service.set_enabled(false, AS_DESIRED),
    }
}

/// Keep a service from starting at all; with `runtime`, until the next boot.
#[function(state)]
pub fn masked(name: &str, run: Run, #[default(false)] runtime: bool) -> Result<Outcome> {
    Service { name, test: run.test, ..Service::default() }.set_masked(true, runtime)
}

/// Keep a service free of a mask; with `runtime`, of one that lasts until the next boot.
#[function(state)]
pub fn unmasked(name: &str, run: Run, #[default(false)] runtime: bool) -> Result<Outcome> {
    Service { name, test: run.test, ..Service::default() }.set_masked(false, runtime)
}

/// Restart, reload or stop a service, since a watched state has changed.
#[function(state)]
pub fn mod_watch(
    name: &str,
    run: Run,
    sfun: &str,
    #[default(false)] reload: bool,
    #[default(false)] force: bool,
    init_delay: Option<f64>,
    no_block: Option<bool>,
) -> Result<Outcome> {
    let service = Service { name, test: run.test, init_delay, no_block };
    let (function, done) = match (sfun, service.is_running()?) {
        ("dead", false) => return Ok(Outcome::unchanged("Service is already stopped")),
        ("dead", true) => ("stop", "stopped"),
        ("running", false) => ("start", "started"),
        ("running", true) if reload && force => ("force_reload", "forcefully reloaded"),
        ("running", true) if reload => ("reload", "reloaded"),
        ("running", true) => ("restart", "restarted"),
        _ => bail!("Unable to trigger watch for service.{sfun}"),
    };
    if run.test {
        return Ok(Outcome::would_change(format!("Service is set to be {done}"), Map::new()));
    }
    Ok(match service.control(function)? {
        true => Outcome::changed(format!("Service {done}"), map! { name => true }),
        false => Outcome::failed(format!("Failed to {function} the service")),
    })
}

fn keep(service: &Service, is_wanted: bool, enable: Option<bool>) -> Result<Outcome> {
    let name = service.name;
    let [function, standing, planned, failed] = match is_wanted {
        true => ["start", "running", "start", "start"],
        false => ["stop", "dead", "be killed", "die"],
    };
    if service.is_running()? == is_wanted {
        let at_boot = enable.map(|wanted| service.set_enabled(wanted, AS_DESIRED)).transpose()?;
        let news = at_boot.filter(|it| it.result.is_none() || !it.changes.is_empty());
        let as_it_was = Outcome::unchanged(format!("The service {name} is already {standing}"));
        return Ok(news.unwrap_or(as_it_was));
    }
    if service.test {
        return Ok(Outcome::would_change(
            format!("Service {name} is set to {planned}"),
            Map::new(),
        ));
    }
    let has_succeeded = service.control(function)?
        && (service.no_block == Some(true) || service.is_running()? == is_wanted);
    if !has_succeeded {
        return Ok(Outcome::failed(format!("Service {name} failed to {failed}")));
    }
    let mut outcome = match enable.map(|wanted| service.set_enabled(wanted, standing)) {
        None if is_wanted => Outcome::unchanged(format!("Started service {name}")),
        None => Outcome::unchanged(format!("Service {name} was killed")),
        Some(at_boot) => at_boot.unwrap_or_else(|error| Outcome::failed(error.to_string())),
    };
    outcome.changes.entry(name.into()).or_insert(is_wanted.into());
    if let Some(seconds) = service.init_delay.filter(|_| is_wanted) {
        outcome.comment += &format!("\nDelayed return for {seconds} seconds");
    }
    Ok(outcome)
}

/// In a test, an earlier state may have been about to install it.
fn missing(service: &Service, done: Option<&str>, is_acceptable: bool) -> Outcome {
    let name = service.name;
    let comment = format!("The named service {name} is not available");
    match done.filter(|_| service.test) {
        Some(done) => Outcome::would_change(
            format!(
                "Service {name} not present; if created in this state run, it would have been {done}"
            ),
            Map::new(),
        ),
        None if is_acceptable => Outcome::unchanged(comment),
        None => Outcome::failed(comment),
    }
}

//! The checks of a master, and what it knows of its minions' troubles.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use brine_config::{MasterConfig, Survey};
use brine_master::{Ports, descriptors_needed};
use brine_protocol::RELEASE;
use brine_protocol::link::Readiness;
use brine_protocol::operator::{
    KeyState, ListKeys, ListMinions, ListReturners, ModuleStatus, Process, ShowProcess,
};

use super::report::some_of;
use super::{Report, files, link, trees};
use crate::client::Client;
use crate::daemon::syndic::Syndic;
use crate::options::everyone;

pub async fn examine(folder: &Path, report: &mut Report) {
    report.begin(format_args!("The master of {}", folder.display()));
    let Some(config) = files::config(Survey::of_master(folder), report) else { return };
    files::folders(&config.common, &[("sock_dir", &config.common.folders.sockets)], report);
    let identity = files::key(&config.key_file(), report);
    trees::examine(&config.common, report);
    let salts_pki = salts_pki(&config);
    salts_pki.iter().for_each(|pki| examine_succession(&config, pki, report));
    let asked = match Client::try_connect(&config.operator_socket()).await {
        Ok(Some(mut master)) => examine_running(&mut master, report).await,
        Ok(None) => {
            examine_stopped(&config, salts_pki.is_some(), report).await;
            Ok(())
        }
        Err(error) => Err(error),
    };
    if let Err(error) = asked {
        report.fail(format_args!("It cannot be asked: {error:#}"), "Its log may say more");
    }
    if let Ok(Some(Syndic { id, route, .. })) = Syndic::of(&config) {
        link::examine(&route, &id, identity.as_ref(), report).await;
    }
}

/// If a Salt master has used this config.
fn salts_pki(config: &MasterConfig) -> Option<PathBuf> {
    let folders = &config.common.folders;
    let places = [folders.pki.clone(), folders.config.join("pki/master")];
    places.into_iter().find(|place| place.join("master.pem").exists())
}

fn examine_succession(config: &MasterConfig, pki: &Path, report: &mut Report) {
    if !config.classic_minions {
        report.warn(
            "Salt's own minions cannot join",
            "If you still have some, set `classic_minions: True`",
        );
    }
    if !config.classic_key_file().exists() {
        report.warn(
            "Salt's keys have not been taken over",
            format_args!("brine key import {}", pki.display()),
        );
    }
}

async fn examine_stopped(config: &MasterConfig, follows_salt: bool, report: &mut Report) {
    report.warn(
        "It is not running",
        "Start it: `brine master -d`, or `systemctl start brine-master`",
    );
    match Ports::listen(config) {
        Ok(_) => report
            .ok(format_args!("Its ports {} and {} are free", config.publish_port, config.ret_port)),
        Err(error) if follows_salt => {
            report.warn(error, "If that is Salt's master, stop it just before you start this one")
        }
        Err(error) => report
            .fail(error, "`ss -ltnp` shows who has which port, and `ip address` the addresses"),
    }
    if let Err(error) = brine_master::reach_database(config).await {
        report.fail(
            format_args!("{error:#}"),
            "Check `store`, and that PostgreSQL runs and admits this machine",
        );
    }
    files::descriptors(None, descriptors_needed(0), report);
}

async fn examine_running(master: &mut Client, report: &mut Report) -> Result<()> {
    let Process { pid, release, open_files } = master.one(ShowProcess {}).await?;
    match release == RELEASE {
        true => report.ok(format_args!("It is running, as process {pid}")),
        false => {
            report.warn(format_args!("It runs {release}, and this is {RELEASE}"), "Restart it")
        }
    }
    let keys = master.all(ListKeys {}).await?;
    let ids =
        |state| Vec::from_iter(keys.iter().filter(|key| key.state == state).map(|key| &key.id));
    files::descriptors(Some(open_files), descriptors_needed(ids(KeyState::Accepted).len()), report);
    if let waiting @ [_, ..] = &ids(KeyState::Unaccepted)[..] {
        let remedy = "Compare `brine key -f ID` with what `brine-minion doctor` shows there, then: brine key -a ID";
        report.warn(format_args!("These keys wait to be accepted: {}", some_of(waiting)), remedy);
    }
    if let denied @ [_, ..] = &ids(KeyState::Denied)[..] {
        let remedy = "If that machine was set up anew: brine key -a ID --include-denied";
        report.warn(format_args!("Another key has claimed these ids: {}", some_of(denied)), remedy);
    }

    let minions = master.all(ListMinions { target: everyone(), with_grains: false }).await?;
    match &Vec::from_iter(minions.iter().filter(|it| !it.connected).map(|it| &it.id))[..] {
        [] => report.ok(format_args!("Minions connected: {0} of {0}", minions.len())),
        away => report.warn(
            format_args!("These minions are away: {}", some_of(away)),
            "Run `brine-minion doctor` there",
        ),
    }
    examine_modules(master, report).await?;
    for backlog in master.all(ListReturners {}).await? {
        if let Some(error) = backlog.error {
            let what = format!("Records wait for the returner {}: {error}", backlog.returner);
            report.fail(
                what,
                "Mend its options or its server; `brine run returners.backlog` shows the queue",
            );
        }
    }
    Ok(())
}

async fn examine_modules(master: &mut Client, report: &mut Report) -> Result<()> {
    let mut refusals = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
    for status in master.all(ModuleStatus { target: everyone() }).await? {
        for (module, readiness) in status.unready {
            if let Readiness::Refused(why) = readiness {
                let (modules, minions) = refusals.entry(why).or_default();
                modules.insert(module);
                minions.insert(status.minion.clone());
            }
        }
    }
    for (why, (modules, minions)) in refusals {
        let (modules, minions) =
            (some_of(&Vec::from_iter(modules)), some_of(&Vec::from_iter(minions)));
        report.fail(
            format_args!("The modules {modules} are refused by {minions}: {why}"),
            "`brine module status` has the details; sign the release, or `brine module rollback` it",
        );
    }
    Ok(())
}

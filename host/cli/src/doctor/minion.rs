//! The checks of a minion and of a proxy.

use std::collections::BTreeMap;
use std::path::Path;

use brine_config::{MinionConfig, ProxyConfig, Survey};
use brine_minion::checkup;
use brine_minion::link::Route;
use brine_model::{MinionId, private};

use super::report::some_of;
use super::{Report, files, link};

/// Each takes a session with every master.
const MAX_EXAMINED_DEVICES: usize = 20;

pub async fn examine(folder: &Path, report: &mut Report) {
    report.begin(format_args!("The minion of {}", folder.display()));
    let Some(config) = files::config(Survey::of_minion(folder), report) else { return };
    examine_folders(&config, report);
    if config.masterless {
        return report.ok("It needs no master: `file_client` is local");
    }
    match checkup::own_id(&config) {
        Ok(id) => {
            let state = &config.common.folders.state;
            examine_identity(&config, &id, &config.key_file(), state, report).await;
        }
        Err(error) => {
            report.fail(format_args!("It has no id: {error:#}"), "Set `id` in its config")
        }
    }
}

pub async fn examine_proxy(folder: &Path, report: &mut Report) {
    report.begin(format_args!("The proxy of {}", folder.display()));
    let Some(ProxyConfig { minion: config, devices }) =
        files::config(Survey::of_proxy(folder), report)
    else {
        return;
    };
    examine_folders(&config, report);
    files::descriptors(None, checkup::descriptors_needed(&config, devices.len()), report);
    if devices.is_empty() || devices.len() > MAX_EXAMINED_DEVICES {
        let what = format!(
            "It lists {} devices, of which the first {MAX_EXAMINED_DEVICES} are examined",
            devices.len()
        );
        report.warn(what, "On the master, `brine run manage.status` shows which devices answer");
    }
    for id in devices.iter().take(MAX_EXAMINED_DEVICES) {
        let (key_file, state) = (config.device_key_file(id), config.device_state(id));
        if !examine_identity(&config, id, &key_file, &state, report).await {
            break;
        }
    }
}

fn examine_folders(config: &MinionConfig, report: &mut Report) {
    files::folders(&config.common, &[("compiled_cache_dir", &config.compiled_cache)], report);
    files::compiled_cache(&config.compiled_cache, report);
}

/// Returns whether every master is there.
async fn examine_identity(
    config: &MinionConfig,
    id: &MinionId,
    key_file: &Path,
    state: &Path,
    report: &mut Report,
) -> bool {
    match private::is_locked(&state.join("lock")) {
        true => report.ok(format_args!("{id} is running")),
        false => report.warn(
            format_args!("{id} is not running"),
            "Start its daemon, with -d or `systemctl start`",
        ),
    }
    let (identity, mut are_all_there) = (files::key(key_file, report), true);
    for route in Route::all_of(config) {
        are_all_there &= link::examine(&route, id, identity.as_ref(), report).await;
        let (held, mut refused) =
            (checkup::held_modules(config, state, &route.address), BTreeMap::<_, Vec<_>>::new());
        for (name, verdict) in &held {
            verdict
                .as_ref()
                .err()
                .into_iter()
                .for_each(|why| refused.entry(why.to_string()).or_default().push(name));
        }
        if refused.is_empty() && !held.is_empty() {
            report.ok(format_args!("It trusts all {} modules of that master", held.len()));
        }
        for (why, names) in refused {
            report.fail(
                format_args!("{id} refuses the modules {}: {why}", some_of(&names)),
                "Sign them with a key that this minion lists (`brine module sign`), or list their publisher",
            );
        }
    }
    are_all_there
}

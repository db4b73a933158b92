//! `brine proxy`: Salt's `salt-proxy`, for any number of devices.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use brine_config::ProxyConfig;
use brine_minion::Proxy;
use brine_model::MinionId;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::daemon::{self, stop_signal};
use crate::program::Invocation;

/// Be a minion for each device, until SIGTERM or SIGINT; SIGHUP reads the list of devices again
#[derive(Parser)]
#[command(after_help = "Example: brine proxy --proxyid leaf1 --proxyid leaf2 -d")]
#[group(skip)]
struct Arguments {
    /// Serve this device, in place of those in the config; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    proxyid: Vec<MinionId>,
    #[command(flatten)]
    daemon: daemon::Arguments,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { proxyid, daemon } = invocation.parse();
    daemon.launch(|| {
        let folder = daemon.config.folder(invocation)?;
        let ProxyConfig { minion: config, devices } = ProxyConfig::load(&folder)?;
        let devices = if proxyid.is_empty() { devices } else { proxyid.iter().cloned().collect() };
        ensure!(
            !devices.is_empty(),
            "name a device with --proxyid, or list devices in {} as `proxy: {{ids: [a, b]}}`",
            folder.join("proxy").display()
        );
        let mut common = config.common.clone();
        // Several proxies may share one config.
        if let Some(first) = proxyid.first().filter(|_| !common.options.contains_key("pidfile")) {
            common.folders.pid_file.set_file_name(format!("proxy-{first}.pid"));
        }
        daemon.config.log.start_for_daemon(&common, daemon.detached)?;
        crate::run_on(tokio::runtime::Builder::new_multi_thread(), async {
            let (stop, mut hangups) = (stop_signal()?, signal(SignalKind::hangup())?);
            let devices = watch::Sender::new(devices);
            let proxy = Proxy::start(config, devices.subscribe()).await?;
            let _pid_file = daemon.announce_start(&common)?;
            let reread = async {
                while hangups.recv().await.is_some() {
                    if proxyid.is_empty() {
                        read_again(&folder, &devices);
                    }
                }
            };
            tokio::select! {
                () = proxy.serve_until(stop) => {}
                () = reread => {}
            }
            Ok(())
        })
    })
}

fn read_again(folder: &Path, devices: &watch::Sender<BTreeSet<MinionId>>) {
    match ProxyConfig::load(folder) {
        Ok(config) => _ = devices.send_replace(config.devices),
        Err(error) => tracing::error!("The devices stay as they are: {error}"),
    }
}

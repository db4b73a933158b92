//! `brine proxy`: Salt's `salt-proxy`, for any number of devices.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use brine_config::ProxyConfig;
use brine_minion::Proxy;
use brine_model::MinionId;
use clap::Parser;
use tokio::sync::watch;

use super::{DaemonOptions, report_reload, stop_signal};
use crate::invocation::Invocation;

/// Be a minion for each device, until SIGTERM or SIGINT; SIGHUP opens the log and reads the list of devices again
#[derive(Parser)]
#[command(after_help = "Example: brine proxy --proxyid leaf1 --proxyid leaf2 -d")]
pub struct Arguments {
    /// Serve this device, in place of those in the config; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    proxyid: Vec<MinionId>,
    #[command(flatten)]
    daemon: DaemonOptions,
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
        daemon.start_log(&common)?;
        crate::run_on(tokio::runtime::Builder::new_multi_thread(), async {
            let (stop, mut hangups) = (stop_signal()?, daemon.hangups(&common)?);
            let devices = watch::Sender::new(devices);
            let proxy = Proxy::start(config, devices.subscribe()).await?;
            let _pid_file = daemon.announce_start(&common)?;
            let reread = async {
                loop {
                    let load = || ProxyConfig::load(&folder);
                    let new = hangups.next(load, |config| &config.minion.common).await;
                    let mut waiting = new.minion.common.changes_since(&common);
                    if proxyid.is_empty() {
                        waiting.retain(|name| name != "id" && name != "proxy");
                        devices.send_replace(new.devices);
                    }
                    report_reload(&new.minion.common, waiting);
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

//! The device that an identity stands for.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use brine_devices::{Device, Error, Held, Settings};
use brine_engine::{Engine, Module};
use brine_manifest::Limits;
use futures::future::BoxFuture;

type Open =
    for<'a> fn(&'a mut Held, &'a Engine, &'a Module, Limits) -> BoxFuture<'a, Result<bool, Error>>;

pub struct Attachment {
    /// Made by the first job that needs it, from the pillar of that time.
    device: OnceLock<Device>,
    /// `false` is `--no-connect`.
    pub may_connect: bool,
    surveyed: AtomicBool,
    /// [`Held::open`], behind a pointer so that a program without devices links no SSH client.
    pub open: Open,
}

impl Attachment {
    pub fn new(may_connect: bool) -> Self {
        let open: Open = |held, engine, module, limits| Box::pin(held.open(engine, module, limits));
        Self { device: OnceLock::new(), may_connect, surveyed: AtomicBool::default(), open }
    }

    /// `folder` keeps the host keys that all devices of this process have accepted.
    pub async fn hold(&self, settings: &Settings, folder: &Path) -> Held {
        let device = self.device.get_or_init(|| Device::new(settings.clone(), folder));
        device.configure(settings.clone());
        device.hold().await
    }

    /// Whether this process has asked the driver for grains.
    pub fn is_surveyed(&self) -> bool {
        self.surveyed.load(Ordering::Relaxed)
    }

    pub fn mark_surveyed(&self) {
        self.surveyed.store(true, Ordering::Relaxed);
    }

    pub async fn close(&self) {
        if let Some(device) = self.device.get() {
            device.close().await;
        }
    }
}

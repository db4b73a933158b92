//! A job on a device: which calls are its driver's, and holding it from first use to the end.

use brine_devices::{Held, Settings};
use brine_engine::{Module, Reply};
use brine_manifest::{Function, Kind, Limits};
use brine_model::Call;
use brine_value::{Map, Value};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, OnceCell};

use super::{Context, Fault, Found};
use crate::device::Attachment;
use crate::grains::Change;

/// The module that stands for a device's driver, whichever that is.
pub const DRIVER: &str = "driver";

/// One job's use of its device.
#[derive(Default)]
pub struct Usage {
    driver: OnceCell<Result<Driver, Fault>>,
    held: Mutex<Option<Held>>,
}

pub struct Driver {
    settings: Settings,
    pub module: Module,
    limits: Limits,
}

impl Context {
    /// `None` leaves the call to the execution modules.
    pub(super) async fn find_on_device(&self, call: &Call) -> Result<Option<Found<'_>>, Fault> {
        let (module, name) = call.split();
        if self.runtime.device.is_none() {
            return if module == DRIVER { Err(self.no_device()) } else { Ok(None) };
        }
        if call.function == "test.ping" && call.arguments.is_empty() {
            return Ok(Some(Found::Ping));
        }
        let driver = match self.driver().await {
            Ok(driver) => driver,
            Err(fault) if module == DRIVER => return Err(fault),
            // What would mend the device's pillar or driver must work without them.
            Err(_) => return Ok(None),
        };
        let manifest = driver.module.manifest();
        let found = |function: &Function| Some(Found::Driver(driver, function.clone()));
        if module != DRIVER && module != manifest.name.as_str() {
            return Ok(manifest.function(&call.function).and_then(found));
        }
        manifest.function(name).map(found).ok_or_else(|| {
            let near = brine_value::nearest(
                name,
                manifest.functions.iter().map(|function| &*function.name),
            );
            let hint = near.map(|near| format!(" Did you mean '{module}.{near}'?"));
            Fault::NotAvailable(format!(
                "'{}' is not available: the driver {} has no function '{name}'.{}",
                call.function,
                manifest.name,
                hint.unwrap_or_default()
            ))
        })
    }

    pub(super) async fn driver(&self) -> Result<&Driver, Fault> {
        let load = || Box::pin(self.load_driver());
        self.job.usage.driver.get_or_init(load).await.as_ref().map_err(Fault::clone)
    }

    pub(super) async fn ping(&self) -> Result<Reply, Fault> {
        let alive = !self.attachment()?.may_connect
            || self.is_no_device().await?
            || self.open().await?.alive().await;
        Ok(Reply { value: alive.into(), retcode: i32::from(!alive) })
    }

    pub(super) async fn call_driver(&self, name: &str, arguments: Map) -> Result<Reply, Fault> {
        self.open().await?.call(name, arguments).await.map_err(Fault::failed)
    }

    /// Asks the driver for the grains, if none are known or `afresh` says so.
    pub(super) async fn need_device_grains(&self, afresh: bool) -> Result<(), Fault> {
        let Some(device) = self.runtime.device.as_ref().filter(|device| device.may_connect) else {
            return Ok(());
        };
        let is_known = || !afresh && self.runtime.grains.found().is_some();
        if is_known() || self.is_no_device().await? {
            return Ok(());
        }
        let was_surveyed = device.is_surveyed();
        let mut held = self.open().await?;
        match !was_surveyed && device.is_surveyed() {
            true => Ok(()),
            false => self.survey(&mut held).await,
        }
    }

    /// Holds the device for the rest of the job, with its session open.
    pub(super) async fn open(&self) -> Result<MappedMutexGuard<'_, Held>, Fault> {
        let device = self.attachment()?;
        if !device.may_connect {
            return Err(Fault::failed("this needs the device, and --no-connect was given"));
        }
        let (driver, platform) = (self.driver().await?, &self.runtime.platform);
        let mut slot = self.job.usage.held.lock().await;
        let held = match slot.take() {
            Some(held) => held,
            None => device.hold(&driver.settings, &platform.config.common.folders.state).await,
        };
        let mut held = MutexGuard::map(slot, |slot| slot.insert(held));
        self.note_use(driver.module.digest());
        let opening =
            (device.open)(&mut held, &platform.library.engine, &driver.module, driver.limits);
        if opening.await.map_err(Fault::failed)?
            && !device.is_surveyed()
            && let Err(fault) = self.survey(&mut held).await
        {
            tracing::warn!("The grains of {} are not known: {}", self.runtime.id, fault.message());
        }
        Ok(held)
    }

    /// Lets the next job have the device, also if a stopped guest still holds this context.
    pub(super) fn release_device(&self) {
        if let Ok(mut held) = self.job.usage.held.try_lock() {
            *held = None;
        }
    }

    async fn survey(&self, held: &mut Held) -> Result<(), Fault> {
        let runtime = &self.runtime;
        let found = held.grains().await.map_err(Fault::failed)?;
        runtime.grains.reload(Change::Found(found)).await?;
        self.attachment()?.mark_surveyed();
        runtime.outdate_all_but(&self.upstream);
        // A master that is away gets them with its next session.
        if self.upstream.source.is_reachable() {
            let _ = Box::pin(runtime.report_grains(&self.upstream)).await;
        }
        Ok(())
    }

    async fn load_driver(&self) -> Result<Driver, Fault> {
        let settings = Settings::from_pillar(self.runtime.id.as_str(), &self.description().await?);
        let settings = settings.map_err(Fault::failed)?;
        let missing = || Fault::failed(settings.missing_driver());
        let (name, entry) = self.shelf.get(settings.driver()).ok_or_else(missing)?;
        let module = self.runtime.platform.library.load(&self.shelf, name, entry).await?;
        match module.manifest().kind {
            Kind::Driver => Ok(Driver { settings, module, limits: entry.limits }),
            _ => Err(missing()),
        }
    }

    /// `proxy` in the pillar, else in the config.
    async fn description(&self) -> Result<Value, Fault> {
        let pillar = self.runtime.pillar(&self.upstream).await?;
        let configured = || self.runtime.platform.config.common.options.get("proxy");
        Ok(pillar.get("proxy").or_else(configured).cloned().unwrap_or_default())
    }

    /// A control proxy only lists others.
    async fn is_no_device(&self) -> Result<bool, Fault> {
        let description = self.description().await?;
        Ok(description.get("proxytype").and_then(Value::as_str) == Some("deltaproxy"))
    }

    fn attachment(&self) -> Result<&Attachment, Fault> {
        self.runtime.device.as_ref().ok_or_else(|| self.no_device())
    }

    pub(super) fn no_device(&self) -> Fault {
        Fault::failed(format_args!(
            "{} is no device: this needs a target that `brine proxy` or `brine sproxy` serves",
            self.runtime.id
        ))
    }
}

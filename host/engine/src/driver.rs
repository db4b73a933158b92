//! A driver's instance, which lives as long as its session with a device.

use std::sync::Arc;

use brine_manifest::Limits;
use brine_value::{Map, Value};
use wasmtime::Store;

use crate::bindings::brine::base::types;
use crate::bindings::driver::Driver as Exports;
use crate::cancel::Cancellation;
use crate::capabilities::Sandbox;
use crate::device::Device;
use crate::host::Bare;
use crate::policy::Policy;
use crate::{Failure, Module, Reply, guest, text};

pub struct Opening {
    /// The device's minion id.
    pub id: String,
    /// The guest reads these, so they hold no credential.
    pub settings: Map,
    pub limits: Limits,
    pub device: Arc<dyn Device>,
}

/// A call that crashes, passes a limit or is dropped takes the instance with it, and its channels.
pub struct Driver {
    module: Module,
    limits: Limits,
    instance: Option<Box<Instance>>,
}

struct Instance {
    store: Store<Sandbox>,
    exports: Exports,
}

impl Driver {
    pub(crate) async fn open(module: Module, opening: Opening) -> Result<Self, Failure> {
        let Opening { id, settings, limits, device } = opening;
        let code = module.clone();
        let instance = guest::supervise(&module, limits, move |cancellation| async move {
            let host = Arc::new(Bare(id));
            let policy = Policy::new(code.clone(), Vec::new(), None, &*host);
            let mut sandbox = Sandbox::new(&code, policy, limits, host);
            sandbox.device = Some(device);
            let settings = guest::encode_input(&sandbox, &settings)?;
            let mut store = guest::new_store(&code, sandbox);
            let opened = guest::enter(&mut store, cancellation, async |store| {
                let instance = code.0.linked.instantiate_async(&mut *store).await?;
                let exports = Exports::new(&mut *store, &instance)?;
                let opened = exports.brine_driver_session().call_open(store, &settings).await?;
                Ok(opened.map(|()| exports))
            });
            let exports = opened.await?.map_err(|why| Failure::Module(text::paragraph(&why)))?;
            Ok(Box::new(Instance { store, exports }))
        });
        let instance = Some(instance.await?);
        Ok(Self { module, limits, instance })
    }

    /// Whether the instance is still there.
    pub fn is_usable(&self) -> bool {
        self.instance.is_some()
    }

    pub async fn alive(&mut self) -> Result<bool, Failure> {
        self.lend(|mut own, cancellation| async move {
            let session = own.exports.brine_driver_session();
            let asked = async |store: &mut Store<_>| session.call_alive(store).await;
            Ok((guest::enter(&mut own.store, cancellation, asked).await?, own))
        })
        .await
    }

    pub async fn settle(&mut self) -> Result<bool, Failure> {
        self.lend(|mut own, cancellation| async move {
            let session = own.exports.brine_driver_session();
            let asked = async |store: &mut Store<_>| session.call_settle(store).await;
            Ok((guest::enter(&mut own.store, cancellation, asked).await?, own))
        })
        .await
    }

    pub async fn grains(&mut self) -> Result<Map, Failure> {
        let reply = self.lend(|mut own, cancellation| async move {
            let session = own.exports.brine_driver_session();
            let asked = async |store: &mut Store<_>| session.call_grains(store).await;
            let grains = guest::enter(&mut own.store, cancellation, asked).await?;
            let reply = grains.map(|value| types::Reply { value, retcode: 0 });
            Ok((guest::decode_reply(own.store.data(), reply), own))
        });
        match reply.await??.value {
            Value::Map(grains) => Ok(grains),
            other => Err(Failure::Result(format!("its grains are {}", other.kind()))),
        }
    }

    /// `arguments` has every parameter by name, defaults filled in.
    pub async fn call(&mut self, function: String, arguments: Map) -> Result<Reply, Failure> {
        self.lend(|mut own, cancellation| async move {
            let arguments = guest::encode_input(own.store.data(), &arguments)?;
            let functions = own.exports.brine_driver_functions();
            let asked = async |store: &mut Store<_>| {
                functions.call_call(store, &function, &arguments).await
            };
            let returned = guest::enter(&mut own.store, cancellation, asked).await?;
            Ok((guest::decode_reply(own.store.data(), returned), own))
        })
        .await?
    }

    pub async fn close(mut self) -> Result<(), Failure> {
        self.lend(|mut own, cancellation| async move {
            let session = own.exports.brine_driver_session();
            let asked = async |store: &mut Store<_>| session.call_close(store).await;
            Ok((guest::enter(&mut own.store, cancellation, asked).await?, own))
        })
        .await
    }

    /// Moves the instance to a guest's thread, from where `work` must bring it back.
    async fn lend<T: Send + 'static, F: Future<Output = Result<(T, Box<Instance>), Failure>>>(
        &mut self,
        work: impl FnOnce(Box<Instance>, Cancellation) -> F + Send + 'static,
    ) -> Result<T, Failure> {
        let lost = || Failure::Engine("the driver has crashed, or was interrupted".to_owned());
        let instance = self.instance.take().ok_or_else(lost)?;
        let lent = guest::supervise(&self.module, self.limits, |cancellation| {
            work(instance, cancellation)
        });
        let (answer, instance) = lent.await?;
        self.instance = Some(instance);
        Ok(answer)
    }
}

//! One call of an execution module, in a fresh instance.

use std::sync::Arc;

use brine_manifest::{Limits, Rule};
use brine_value::{Map, Value};

use crate::capabilities::Sandbox;
use crate::policy::Policy;
use crate::{Failure, Host, Module, bindings, guest};

pub struct Call {
    pub function: String,
    /// Every parameter by name, defaults filled in.
    pub arguments: Map,
    pub granted: Vec<Rule>,
    /// The minion's `module_cap`, if it has one.
    pub cap: Option<Arc<[Rule]>>,
    pub limits: Limits,
    pub host: Arc<dyn Host>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub value: Value,
    pub retcode: i32,
}

pub async fn run(module: Module, call: Call) -> Result<Reply, Failure> {
    guest::supervise(&module.clone(), call.limits, move |cancellation| async move {
        let policy = Policy::new(module.clone(), call.granted, call.cap, &*call.host);
        let sandbox = Sandbox::new(&module, policy, call.limits, call.host);
        let arguments = guest::encode_input(&sandbox, &call.arguments)?;
        let mut store = guest::new_store(&module, sandbox);
        let returned = guest::enter(&mut store, cancellation, async |store| {
            let instance = module.0.linked.instantiate_async(&mut *store).await?;
            let exports = bindings::Module::new(&mut *store, &instance)?;
            exports.brine_execution_functions().call_call(store, &call.function, &arguments).await
        });
        let returned = returned.await?;
        // The guest's memory goes before its result is unpacked.
        guest::decode_reply(&store.into_data(), returned)
    })
    .await
}

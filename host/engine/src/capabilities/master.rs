//! Errands to the master: events, the mine, and calls on peers.

use std::time::Duration;

use brine_manifest::Access;
use brine_manifest::rule::Errand;

use super::{Result, Sandbox};
use crate::bindings::brine::master::master::{Call, Host, Target};
use crate::{MasterRequest, PeerCall, PeerTarget};

impl Host for Sandbox {
    async fn send_event(&mut self, tag: String, data: Vec<u8>) -> Result<()> {
        self.policy.check(Access::Master(Errand::Events))?;
        let data = self.codec.decode(&data)?;
        self.ask_master(MasterRequest::Event { tag, data }).await.map(drop)
    }

    async fn mine_get(&mut self, target: Target, name: String) -> Result<Vec<u8>> {
        self.policy.check(Access::Master(Errand::MineGet))?;
        let target = self.peer_target(target)?;
        self.ask_master(MasterRequest::MineGet { target, name }).await
    }

    async fn mine_set(&mut self, entries: Vec<u8>, clear: bool) -> Result<()> {
        self.policy.check(Access::Master(Errand::MineSet))?;
        let entries = self.codec.decode(&entries)?;
        self.ask_master(MasterRequest::MineSet { entries, clear }).await.map(drop)
    }

    async fn publish(&mut self, target: Target, call: Call) -> Result<Vec<u8>> {
        self.policy.check(Access::Master(Errand::Publish))?;
        let (target, call) = (self.peer_target(target)?, self.peer_call(call)?);
        self.ask_master(MasterRequest::Publish { target, call }).await
    }

    async fn runner(&mut self, call: Call) -> Result<Vec<u8>> {
        self.policy.check(Access::Master(Errand::Runner))?;
        let call = self.peer_call(call)?;
        self.ask_master(MasterRequest::Runner(call)).await
    }
}

impl Sandbox {
    async fn ask_master(&mut self, request: MasterRequest) -> Result<Vec<u8>> {
        let answer = self.host.ask_master(request).await?;
        self.codec.encode(&answer)
    }

    fn peer_target(&self, Target { expression, kind }: Target) -> Result<PeerTarget> {
        Ok(PeerTarget { expression: self.codec.decode(&expression)?, kind })
    }

    fn peer_call(&self, call: Call) -> Result<PeerCall> {
        Ok(PeerCall {
            function: call.function,
            arguments: self.codec.decode(&call.arguments)?,
            timeout: Duration::from_millis(call.timeout_milliseconds),
        })
    }
}

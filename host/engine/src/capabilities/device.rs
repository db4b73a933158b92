//! A driver's own device. No rule applies: the host chose it, and there is no other.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::Resource;

use super::{Result, Sandbox};
use crate::HostError;
use crate::bindings::driver::brine::device::device::{Host, HostChannel};
use crate::device::{Channel, Command, Credential, Device, Output, Part, Request, Response};
use crate::memory::megabytes;

pub struct OpenChannel(Box<dyn Channel>);

impl Host for Sandbox {
    async fn has(&mut self, credential: Credential) -> wasmtime::Result<bool> {
        Ok(self.device.as_ref().is_some_and(|device| device.has(credential)))
    }

    async fn shell(&mut self) -> Result<Resource<OpenChannel>> {
        let channel = self.own_device()?.shell().await?;
        Ok(self.resources.push(OpenChannel(channel))?)
    }

    async fn subsystem(&mut self, name: String) -> Result<Resource<OpenChannel>> {
        let channel = self.own_device()?.subsystem(name).await?;
        Ok(self.resources.push(OpenChannel(channel))?)
    }

    async fn exec(&mut self, command: Command) -> Result<Output> {
        self.own_device()?.exec(command, megabytes(self.limits.output_mb)).await
    }

    async fn http(&mut self, request: Request) -> Result<Response> {
        self.own_device()?.http(request, megabytes(self.limits.output_mb)).await
    }
}

impl HostChannel for Sandbox {
    async fn send(&mut self, channel: Resource<OpenChannel>, message: Vec<Part>) -> Result<()> {
        self.resources.get_mut(&channel)?.0.send(message).await
    }

    async fn receive(
        &mut self,
        channel: Resource<OpenChannel>,
        milliseconds: u64,
    ) -> Result<Vec<u8>> {
        self.resources.get_mut(&channel)?.0.receive(Duration::from_millis(milliseconds)).await
    }

    async fn drop(&mut self, channel: Resource<OpenChannel>) -> wasmtime::Result<()> {
        self.resources.delete(channel)?;
        Ok(())
    }
}

impl Sandbox {
    fn own_device(&self) -> Result<Arc<dyn Device>> {
        self.device.clone().ok_or_else(|| HostError::invalid("only a driver has a device"))
    }
}

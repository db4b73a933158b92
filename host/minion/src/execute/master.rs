//! What a module asks of the master that its job came from.

use anyhow::Result;
use brine_engine::{HostError, MasterRequest, PeerTarget};
use brine_model::{Argument, Call, JobId};
use brine_protocol::Packed;
use brine_protocol::link::{PeerCall, Request, Response};
use brine_target::Expression;
use brine_value::{Map, Value};

use super::Context;
use crate::source::SourceError;

impl Context {
    pub(super) async fn relay(&self, request: MasterRequest) -> Result<Value> {
        let request = match request {
            MasterRequest::Event { tag, data } => {
                Request::Event { id: JobId::random(), tag, data: Packed::new(&data) }
            }
            MasterRequest::MineGet { target, name } => {
                Request::MineGet { target: expression(target)?, name }
            }
            MasterRequest::MineSet { entries, clear } => {
                return self.set_mine(&entries, clear).await.map(|()| Value::Null);
            }
            MasterRequest::Publish { target, call } => {
                Request::Publish(expression(target)?, self.peer_call(call))
            }
            MasterRequest::Runner(call) => Request::Runner(self.peer_call(call)),
        };
        let is_question = !matches!(request, Request::Event { .. });
        match self.upstream.source.ask(request).await? {
            Response::Value(value) => Ok(value.unpack()?),
            Response::Stored if !is_question => Ok(Value::Null),
            _ => Err(SourceError::Unexpected.into()),
        }
    }

    /// Waits for the job's own master. The others get it as soon as they are connected.
    async fn set_mine(&self, entries: &Map, clear: bool) -> Result<()> {
        let upstream = &self.upstream;
        upstream.mine.add(entries, clear);
        let sent = upstream.mine.send(&*upstream.source).await;
        // What one master refuses as unfit would keep the others from taking the rest.
        if !matches!(sent, Err(SourceError::Refused(_))) {
            for other in self.runtime.others(upstream) {
                other.mine.add(entries, clear);
                other.mine.has_news.notify_one();
            }
        }
        Ok(sent?)
    }

    fn peer_call(&self, call: brine_engine::PeerCall) -> PeerCall {
        let argument = |value| match value {
            Value::Str(word) => Argument::Word(word),
            other => Argument::Positional(other),
        };
        let arguments = call.arguments.into_iter().map(argument).collect();
        PeerCall {
            id: JobId::random(),
            call: Call { function: call.function, arguments },
            timeout: call.timeout,
            callers: self.job.callers.clone(),
        }
    }
}

fn expression(PeerTarget { expression, kind }: PeerTarget) -> Result<Expression, HostError> {
    let kind = kind.parse().map_err(HostError::invalid)?;
    Expression::from_value(kind, &expression).map_err(HostError::invalid)
}

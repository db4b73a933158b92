//! Calls to other modules. The callee has its own grants, so the rule names the function.

use brine_manifest::Access;

use super::{Result, Sandbox};
use crate::bindings::brine::calls::calls::{Host, Reply};

impl Host for Sandbox {
    async fn call(
        &mut self,
        function: String,
        positional: Vec<u8>,
        keywords: Vec<u8>,
    ) -> Result<Reply> {
        self.policy.check(Access::Call(&function))?;
        let positional = self.codec.decode(&positional)?;
        let keywords = self.codec.decode(&keywords)?;
        let reply = self.host.call(function, positional, keywords).await?;
        Ok(Reply { value: self.codec.encode(&reply.value)?, retcode: reply.retcode })
    }
}

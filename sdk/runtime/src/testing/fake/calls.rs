//! Other modules, which answer from the test's script.

use brine_manifest::Access;

use super::{Outcome, decode, encode};
use crate::calls::Call;
use crate::host::types::Reply;
use crate::testing::State;

pub fn call(function: &str, positional: &[u8], keywords: &[u8]) -> Outcome<Reply> {
    State::guarded(Access::Call(function), |state| {
        state.calls.push(Call {
            function: function.to_owned(),
            positional: decode(positional)?,
            keywords: decode(keywords)?,
        });
        let reply = state.replies.answer(&function.to_owned(), "function");
        Ok(Reply { value: encode(&reply.value)?, retcode: reply.retcode })
    })
}

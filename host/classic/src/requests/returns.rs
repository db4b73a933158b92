//! `_return`: the result of an operator's job, of a question of the gateway's, or of the minion's own.

use anyhow::Result;
use brine_master::ClassicMinion;
use brine_model::Jid;
use brine_protocol::Outcome;
use brine_value::Value;
use serde::Deserialize;

use crate::msgpack::Text;
use crate::{Gateway, arguments, roll_call};

#[derive(Deserialize)]
pub struct Return {
    jid: Text,
    #[serde(rename = "return")]
    value: Value,
    /// In a compound job, these two map each function to its own.
    #[serde(default)]
    retcode: Value,
    #[serde(default)]
    success: Value,
    fun: Option<Text>,
    fun_args: Option<Vec<Value>>,
    schedule: Option<Text>,
}

pub async fn take(gateway: &Gateway, minion: &ClassicMinion, result: Return) -> Result<()> {
    let outcome = Outcome::returned(&result.value, result.retcode());
    let Return { jid: Text(jid), value, fun, fun_args, schedule, .. } = result;
    let function = fun.map(|name| name.0).unwrap_or_default();
    match jid.parse::<Jid>() {
        Ok(jid) if schedule.is_none() => {
            let is_a_poll = !minion.end_job(jid, outcome).await?;
            if is_a_poll
                && function == roll_call::GRAINS
                && !gateway.desk.has_grains(minion.id())
                && let Err(error) = minion.report_grains(&value).await
            {
                gateway
                    .warnings
                    .tell(format!("{} has not said its grains: {error:#}", minion.id()));
            }
            // A result from before a restart may come before its minion has subscribed again.
            if jid > gateway.started {
                minion.mark_present();
            }
            gateway.stream.answer_poll(jid, minion.id(), value);
            Ok(())
        }
        _ if jid == "nocache" => Ok(()),
        _ => {
            let call = arguments::from_salt(function, fun_args.unwrap_or_default());
            minion.end_own_job(call, schedule.map(|name| name.0), outcome).await
        }
    }
}

impl Return {
    fn retcode(&self) -> i32 {
        let worst = each(&self.retcode).filter_map(Value::as_i64).find(|code| *code != 0);
        let has_failed = each(&self.success).any(|success| success.as_bool() == Some(false));
        worst.map_or(has_failed.into(), |code| code.try_into().unwrap_or(1))
    }
}

fn each(value: &Value) -> impl Iterator<Item = &Value> {
    let of_functions = value.as_map().into_iter().flat_map(|map| map.values());
    of_functions.chain(value.as_list().unwrap_or(std::slice::from_ref(value)))
}

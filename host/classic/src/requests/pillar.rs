//! `_pillar`, whose reply is signed, and sealed under a key of its own.

use std::sync::Arc;

use anyhow::Result;
use brine_value::{Map, Value, map, merge, to_msgpack};
use serde::Deserialize;

use super::{Request, read};
use crate::msgpack::Text;
use crate::secret::Secret;
use crate::{Gateway, unblock};

#[derive(Deserialize)]
struct Wanted {
    grains: Value,
    pillarenv: Option<Text>,
    pillar_override: Option<Map>,
}

pub(super) async fn answer(gateway: &Arc<Gateway>, request: Request) -> Result<Value> {
    let Request { minion, key, encryption, signing, nonce, body, .. } = request;
    let Wanted { grains, pillarenv, pillar_override } = read(body)?;
    let pillarenv = pillarenv.map(|name| name.0).filter(|name| !name.is_empty());
    let pillar = match minion.pillar(&grains, pillarenv).await {
        Ok(Value::Map(mut pillar)) => {
            merge::recurse(&mut pillar, pillar_override.unwrap_or_default(), false);
            pillar.into()
        }
        Ok(other) => other,
        // A minion runs no state while its pillar has this key.
        Err(error) => map! { "_errors" => vec![format!("{error:#}")] }.into(),
    };
    let gateway = gateway.clone();
    unblock(move || {
        let secret = Secret::generate();
        let wrapped = encryption.encrypt(&key, secret.text().as_bytes())?;
        let data = map! { "key" => wrapped.clone(), "pillar" => pillar, "nonce" => nonce };
        let data = to_msgpack(&Value::Map(data))?;
        let signed =
            map! { "sig" => gateway.key.sign(signing, &data)?, "data" => Value::Bytes(data) };
        let sealed = Value::Bytes(secret.seal("", &signed.into())?);
        Ok(map! { "key" => wrapped, "pillar" => sealed }.into())
    })
    .await
}

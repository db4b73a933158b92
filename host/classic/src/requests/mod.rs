//! From a request's bytes to its reply. A request that is refused costs nothing but itself.

mod events;
mod files;
mod mine;
mod peers;
mod pillar;
mod returns;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use brine_master::ClassicMinion;
use brine_model::MinionId;
use brine_protocol::ClassicKey;
use brine_value::{Map, Value, from_value};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::msgpack::{self, Bytes, Text};
use crate::rsa::{Encryption, Signing};
use crate::secret::Secret;
use crate::{Gateway, unblock};

const PROTOCOL_VERSION: i64 = 3;
const NONCE_BYTES: usize = 32;
const MAX_ENVELOPE_ITEMS: usize = 4096;
const MAX_BODY_ITEMS: usize = 4 << 20;

/// Makes a minion authenticate, and then ask again.
const REFUSAL: &str = "bad load";

#[derive(Deserialize)]
struct Envelope {
    id: Text,
    load: Bytes,
    #[serde(default)]
    enc_algo: Encryption,
    #[serde(default)]
    sig_algo: Signing,
}

/// A request that its sender's own key has opened, for the first time.
struct Request {
    minion: ClassicMinion,
    key: ClassicKey,
    secret: Arc<Secret>,
    encryption: Encryption,
    signing: Signing,
    command: String,
    nonce: String,
    body: Value,
}

impl Gateway {
    pub async fn answer(self: &Arc<Self>, message: Vec<u8>, peer: SocketAddr) -> Value {
        self.try_to_answer(message, peer).await.unwrap_or_else(|error| {
            tracing::debug!("A classic request from {peer} was refused: {error:#}");
            REFUSAL.into()
        })
    }

    async fn try_to_answer(self: &Arc<Self>, message: Vec<u8>, peer: SocketAddr) -> Result<Value> {
        let envelope = unblock(move || msgpack::read(&message, MAX_ENVELOPE_ITEMS)).await?;
        let load = envelope.get("load").context("it has no load")?;
        let who = || {
            format!("The Salt minion {} at {}", load.get("id").unwrap_or(&"?".into()), peer.ip())
        };
        let version = envelope.get("version").and_then(Value::as_i64).unwrap_or(1);
        if version != PROTOCOL_VERSION {
            self.warnings.tell(format!(
                "{} speaks protocol version {version}; only version {PROTOCOL_VERSION} proves who \
                 sends a request, so upgrade it to Salt 3006.12 or later",
                who()
            ));
            bail!("it has version {version}");
        }
        if load.get("cmd").is_some_and(|command| *command == "_auth".into()) {
            let answer = async { self.authenticate(from_value(load.clone())?, peer).await };
            return answer
                .await
                .inspect_err(|why| self.warnings.tell(format!("{} cannot join: {why:#}", who())));
        }
        let gateway = self.clone();
        let request = unblock(move || gateway.open(from_value(envelope)?, peer.ip())).await?;
        match &*request.command {
            "_pillar" => pillar::answer(self, request).await,
            _ => self.serve(request).await,
        }
    }

    /// Salt also sends a fixed signature, `tok`, which proves no more than the secret does.
    fn open(&self, envelope: Envelope, from: IpAddr) -> Result<Request> {
        let id: MinionId = envelope.id.0.parse()?;
        let (key, secret) = self.sessions.keys_of(&id).context("it has not authenticated")?;
        let minion = self.desk.minion(&id, &key).context("its key has been taken away")?;
        let (plain, seal) = secret.open(&envelope.load.0)?;
        self.sessions.count(&id, &secret, seal, from)?;
        let body = msgpack::read(&plain, MAX_BODY_ITEMS).inspect_err(|why| {
            self.warnings.tell(format!("A request of {id} cannot be read: {why}"))
        })?;
        let field = |name| body.get(name).map(Value::to_string).unwrap_or_default();
        let (command, nonce) = (field("cmd"), field("nonce"));
        ensure!(field("id") == id.as_str(), "{id} has put another's id in it");
        ensure!(nonce.len() == NONCE_BYTES, "it has no nonce");
        let (encryption, signing) = (envelope.enc_algo, envelope.sig_algo);
        Ok(Request { minion, key, secret, encryption, signing, command, nonce, body })
    }

    async fn serve(
        &self,
        Request { minion, secret, command, nonce, body, .. }: Request,
    ) -> Result<Value> {
        let result = match self.run(&minion, &command, body).await {
            Ok(result) => result,
            // Then the minion sends it again, and does not take it for stored.
            Err(error) if command == "_return" => return Err(error),
            Err(error) => {
                self.warnings.tell(format!("{command} of {} failed: {error:#}", minion.id()));
                Value::Null
            }
        };
        unblock(move || secret.seal(&nonce, &result)).await.map(Value::Bytes)
    }

    async fn run(&self, minion: &ClassicMinion, command: &str, body: Value) -> Result<Value> {
        let done = |()| Value::Bool(true);
        match command {
            "_return" => returns::take(self, minion, read(body)?).await.map(done),
            "_minion_event" => events::take(minion, read(body)?).await.map(done),
            "_mine" => mine::set(minion, read(body)?).await.map(done),
            "_mine_delete" => mine::delete(minion, read(body)?).await.map(done),
            "_mine_flush" => minion.set_mine(Map::new(), true).await.map(done),
            "_mine_get" => mine::get(minion, read(body)?).await,
            "minion_pub" => peers::publish(minion, read(body)?).await,
            "pub_ret" => peers::answers(minion, read(body)?).await,
            "minion_runner" => peers::run_runner(minion, read(body)?).await,
            "revoke_auth" => minion.delete_own_key().await.map(done),
            "_master_opts" => Ok(files::tree_options(minion).into()),
            "_file_envs" => Ok(minion.files().environments().into()),
            // The master has neither of these to add, and serves what a link leads to.
            "_master_tops" | "_register_resources" | "_symlink_list" => Ok(Map::new().into()),
            _ => {
                let answer = files::handler(command).context("Brine does not have that request")?;
                let (roots, query) = (minion.files(), read(body)?);
                unblock(move || answer(&roots, &query)).await
            }
        }
    }
}

fn read<T: DeserializeOwned>(body: Value) -> Result<T> {
    Ok(from_value(body)?)
}

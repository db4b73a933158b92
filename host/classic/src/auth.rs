//! `_auth`: a minion shows a public key, and is sent secrets that only its holder can read.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use brine_model::MinionId;
use brine_protocol::ClassicKey;
use brine_protocol::operator::KeyState;
use brine_value::{Map, Value, map, to_msgpack};
use serde::Deserialize;

use crate::msgpack::{Bytes, Text};
use crate::rsa::{Encryption, Signing};
use crate::{Gateway, unblock};

const MAX_NONCE_BYTES: usize = 64;

#[derive(Deserialize)]
pub struct Auth {
    id: Text,
    nonce: String,
    #[serde(rename = "pub")]
    key: ClassicKey,
    /// Encrypted to the master that the minion knows.
    token: Option<Bytes>,
    #[serde(default)]
    enc_algo: Encryption,
    #[serde(default)]
    sig_algo: Signing,
}

impl Gateway {
    pub async fn authenticate(self: &Arc<Self>, auth: Auth, peer: SocketAddr) -> Result<Value> {
        let id: MinionId = auth.id.0.parse()?;
        ensure!(auth.nonce.len() <= MAX_NONCE_BYTES, "its nonce is over {MAX_NONCE_BYTES} bytes");
        let _turn = self.authentications.acquire().await?;
        let state = self.desk.present_key(&id, &auth.key, peer).await?;
        if self.desk.is_converted(&id) {
            self.warnings.tell(format!(
                "A Salt minion at {} claims {id}, which is native for good",
                peer.ip()
            ));
        }
        let gateway = self.clone();
        unblock(move || {
            let mut load = match state {
                Some(KeyState::Accepted) => gateway.welcome(&id, &auth)?,
                Some(KeyState::Unaccepted) => map! { "ret" => true },
                Some(KeyState::Rejected | KeyState::Denied) => map! { "ret" => false },
                None => map! { "ret" => "full" },
            };
            load.extend(map! { "nonce" => auth.nonce });
            let load = to_msgpack(&Value::Map(load))?;
            let signature = gateway.key.sign(auth.sig_algo, &load)?;
            Ok(map! { "enc" => "clear", "load" => Value::Bytes(load), "sig" => signature }.into())
        })
        .await
    }

    fn welcome(&self, id: &MinionId, auth: &Auth) -> Result<Map> {
        let grant = self.sessions.grant(&self.desk, id, &auth.key)?;
        self.roll_call.authenticated(id);
        let encrypt = |plain: &[u8]| auth.enc_algo.encrypt(&auth.key, plain);
        let stream_secret = grant.stream.text();
        let digest = hex::encode(openssl::sha::sha256(stream_secret.as_bytes()));
        let mut welcome = map! {
            "enc" => "pub",
            "pub_key" => String::from(self.key.public.clone()),
            "publish_port" => u32::from(self.desk.config().publish_port),
            "aes" => encrypt(stream_secret.as_bytes())?,
            "session" => encrypt(grant.requests.text().as_bytes())?,
            "sig" => self.key.sign_x931(digest.as_bytes())?,
        };
        // A minion that knows another master sees that from `pub_key`, and says so.
        match auth.token.as_ref().map(|token| self.key.decrypt(auth.enc_algo, &token.0)) {
            Some(Ok(token)) => welcome.extend(map! { "token" => encrypt(&token)? }),
            Some(Err(_)) => self
                .warnings
                .tell(format!("{id} knows another master's key; see `brine key import`")),
            None => {}
        }
        Ok(welcome)
    }
}

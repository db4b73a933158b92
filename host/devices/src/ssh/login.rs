//! Proving who we are: with a key, then the agent's keys, then passwords.

use std::path::Path;
use std::sync::Arc;

use brine_engine::device::Credential;
use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Interactive};
use russh::keys::agent::client::AgentClient;
use russh::keys::{self, HashAlg, PrivateKey, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};

use super::{Handle, Hop, lost};
use crate::credentials::Secret;
use crate::settings::{Agent, Key};
use crate::{Result, failed, invalid, unblock};

const USUAL_KEYS: [&str; 3] = [".ssh/id_ed25519", ".ssh/id_ecdsa", ".ssh/id_rsa"];
const MAX_ROUNDS_OF_QUESTIONS: usize = 5;

struct Login<'a> {
    handle: &'a mut Handle,
    hop: &'a Hop<'a>,
    user: &'a str,
    offered: MethodSet,
    /// What has been tried in vain, for the message.
    rejected: Vec<&'static str>,
    password: Option<usize>,
}

/// Says which password was accepted, if one was needed.
pub async fn log_in(handle: &mut Handle, hop: &Hop<'_>) -> Result<Option<usize>> {
    let user = hop.credentials.get(Credential::Username)?.expose();
    let mut login = Login {
        handle,
        hop,
        user,
        offered: MethodSet::empty(),
        rejected: Vec::new(),
        password: None,
    };
    let outcome = login.attempt().await;
    let (address, rejected) = (hop.address, login.rejected.join(" and "));
    match outcome {
        Ok(true) => Ok(login.password),
        // Some devices hang up on the first mistake.
        Err(error) if rejected.is_empty() || !login.handle.is_closed() => Err(error),
        _ if rejected.is_empty() => {
            let methods: Vec<&str> = login.offered.iter().map(Into::into).collect();
            Err(failed(format!(
                "{address} takes logins by {}, and the `proxy` pillar has no `passwd`, `key_file` \
                 or `allow_agent` that fits",
                methods.join(" or ")
            )))
        }
        _ => Err(failed(format!("{address} rejected the user name or {rejected}"))),
    }
}

impl Login<'_> {
    async fn attempt(&mut self) -> Result<bool> {
        let first = self.handle.authenticate_none(self.user).await;
        Ok(self.accepted(first, None)?
            || self.with_keys().await?
            || self.with_agent().await?
            || self.with_passwords().await?)
    }

    async fn with_keys(&mut self) -> Result<bool> {
        let Some(source) = self.hop.ssh.key.clone().filter(|_| self.offers(MethodKind::PublicKey))
        else {
            return Ok(false);
        };
        let passphrase = self.hop.ssh.passphrase.clone();
        for key in unblock(move || load(&source, passphrase.as_ref())).await? {
            let hash = self.hash_for(key.algorithm()).await;
            let key = PrivateKeyWithHashAlg::new(Arc::new(key), hash);
            let answer = self.handle.authenticate_publickey(self.user, key).await;
            if self.accepted(answer, Some("the key"))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn with_agent(&mut self) -> Result<bool> {
        let agent = match &self.hop.ssh.agent {
            _ if !self.offers(MethodKind::PublicKey) => return Ok(false),
            None => return Ok(false),
            Some(Agent::At(socket)) => AgentClient::connect_uds(socket).await,
            Some(Agent::FromEnvironment) => AgentClient::connect_env().await,
        };
        let listed = match agent {
            Ok(mut agent) => agent.request_identities().await.map(|keys| (agent, keys)),
            Err(error) => Err(error),
        };
        let (mut agent, identities) = match listed {
            Ok((_, none)) if none.is_empty() => return self.without_agent("it holds no key"),
            Ok(listed) => listed,
            Err(error) => return self.without_agent(error),
        };
        for identity in identities {
            let key = identity.public_key().into_owned();
            let hash = self.hash_for(key.algorithm()).await;
            let answer = self.handle.authenticate_publickey_with(self.user, key, hash, &mut agent);
            let answer = answer.await.map_err(|e| failed(format!("the SSH agent failed: {e}")))?;
            if self.accepted(Ok(answer), Some("the agent's keys"))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn without_agent(&self, cause: impl std::fmt::Display) -> Result<bool> {
        match self.hop.credentials.passwords.is_empty() {
            true => Err(failed(format!("cannot use the SSH agent: {cause}"))),
            false => Ok(false),
        }
    }

    /// Each is sent once, since a second mistake may lock the account.
    async fn with_passwords(&mut self) -> Result<bool> {
        let plain = self.offers(MethodKind::Password);
        if !plain && !self.offers(MethodKind::KeyboardInteractive) {
            return Ok(false);
        }
        for (index, password) in self.hop.credentials.passwords.iter().enumerate() {
            self.password = Some(index);
            let answer = match plain {
                true => self.handle.authenticate_password(self.user, password.expose()).await,
                false => Ok(self.answer_questions(password).await?),
            };
            if self.accepted(answer, Some("the password"))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Answers one question, and only if it asks for the password.
    async fn answer_questions(&mut self, password: &Secret) -> Result<AuthResult> {
        let address = self.hop.address;
        let mut unsent = Some(password.expose().to_owned());
        let mut round = self.handle.authenticate_keyboard_interactive_start(self.user, None).await;
        let mut rounds = 0..MAX_ROUNDS_OF_QUESTIONS;
        loop {
            let questions = match round.map_err(|error| lost(address, error))? {
                Interactive::Success => return Ok(AuthResult::Success),
                Interactive::Failure { remaining_methods, partial_success } => {
                    return Ok(AuthResult::Failure { remaining_methods, partial_success });
                }
                Interactive::InfoRequest { prompts, .. } => prompts,
            };
            if rounds.next().is_none() {
                return Err(failed(format!("{address} does not stop asking questions at login")));
            }
            let answers = questions.iter().map(|question| {
                let text = question.prompt.trim();
                let lower = text.to_lowercase();
                let is_expected = lower.contains("password") && !lower.contains("new password");
                unsent.take().filter(|_| is_expected).ok_or_else(|| {
                    failed(format!(
                        "{address} asked {text:.200?} at login, which Brine cannot answer"
                    ))
                })
            });
            let answers = answers.collect::<Result<_>>()?;
            round = self.handle.authenticate_keyboard_interactive_respond(answers).await;
        }
    }

    fn offers(&self, method: MethodKind) -> bool {
        self.offered.contains(&method)
    }

    async fn hash_for(&self, algorithm: keys::Algorithm) -> Option<HashAlg> {
        match algorithm.is_rsa() {
            true => self.handle.best_supported_rsa_hash().await.ok()?.flatten(),
            false => None,
        }
    }

    fn accepted(
        &mut self,
        answer: Result<AuthResult, russh::Error>,
        proof: Option<&'static str>,
    ) -> Result<bool> {
        match answer.map_err(|error| lost(self.hop.address, error))? {
            AuthResult::Success => Ok(true),
            AuthResult::Failure { remaining_methods, partial_success } => {
                self.offered = remaining_methods;
                let is_news = |proof: &&str| !partial_success && !self.rejected.contains(proof);
                self.rejected.extend(proof.filter(is_news));
                Ok(false)
            }
        }
    }
}

fn load(source: &Key, passphrase: Option<&Secret>) -> Result<Vec<PrivateKey>> {
    let from_file = |file: &Path| {
        let name = format!("the key {}", file.display());
        let text = std::fs::read(file).map_err(|e| invalid(format!("cannot read {name}: {e}")))?;
        decode(&String::from_utf8_lossy(&text), passphrase, &name)
    };
    match source {
        Key::File(file) => Ok(vec![from_file(file)?]),
        Key::Inline(text) => Ok(vec![decode(text.expose(), passphrase, "`private_key`")?]),
        Key::Usual => {
            let home = std::env::home_dir().unwrap_or_default();
            Ok(USUAL_KEYS.iter().filter_map(|name| from_file(&home.join(name)).ok()).collect())
        }
    }
}

fn decode(text: &str, passphrase: Option<&Secret>, name: &str) -> Result<PrivateKey> {
    let text = brine_tls::tidy_pem(text);
    let decoded = keys::decode_secret_key(&text, None);
    let is_encrypted =
        text.contains("ENCRYPTED") || matches!(decoded, Err(keys::Error::KeyIsEncrypted));
    decoded.or_else(|_| match passphrase {
        Some(passphrase) => keys::decode_secret_key(&text, Some(passphrase.expose()))
            .map_err(|_| invalid(format!("`key_passphrase` does not open {name}"))),
        None if is_encrypted => Err(invalid(format!("{name} is encrypted: set `key_passphrase`"))),
        None => Err(invalid(format!("{name} is not a private key in OpenSSH, PEM or PuTTY form"))),
    })
}

//! The master's keys: through its socket if it runs, and else straight from its database.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use brine_config::MasterConfig;
use brine_master::OfflineKeys;
use brine_protocol::operator::{ChangeKeys, Key, KeyAction, ListKeys};

use crate::client::Client;
use crate::terminal::user;

pub enum Keys {
    Live(Client),
    Offline(Box<OfflineKeys>),
}

impl Keys {
    pub async fn open(config: &MasterConfig) -> Result<Self> {
        // A master that is starting has its database before it has its socket.
        for _ in 0..200 {
            if let Some(client) = Client::try_connect(&config.operator_socket()).await? {
                return Ok(Self::Live(client));
            }
            if let Some(keys) =
                OfflineKeys::open(config).await.context("cannot read the master's keys")?
            {
                return Ok(Self::Offline(keys.into()));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!(
            "a master has the database, but does not listen on {}",
            config.operator_socket().display()
        )
    }

    pub async fn list(self) -> Result<Vec<Key>> {
        match self {
            Self::Live(mut client) => client.all(ListKeys {}).await,
            Self::Offline(keys) => keys.list().await,
        }
    }

    pub async fn change(self, action: KeyAction, keys: Vec<Key>) -> Result<Vec<Key>> {
        match self {
            Self::Live(mut client) => client.all(ChangeKeys { action, keys }).await,
            Self::Offline(offline) => offline.change(action, keys, &user()).await,
        }
    }
}

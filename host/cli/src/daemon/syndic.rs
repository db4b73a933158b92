//! A syndic's sessions with its upper master: a minion's link, carrying a master's work.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, Result};
use brine_config::MasterConfig;
use brine_master::{Server, Uplink, Upper};
use brine_minion::link::{Link, Outbox, Retry, Route, Session};
use brine_model::{BootTime, MinionId};
use brine_protocol::Packed;
use brine_protocol::link::{Publication, Ready, Request, Response, Role};
use brine_protocol::syndic::{Order, Task};
use brine_registry::{Interfaces, PublisherKey};
use brine_value::Value;
use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

/// Past this, the upper master's orders wait in its connection.
const MAX_WAITING_TASKS: usize = 256;
const MAX_OPEN_QUESTIONS: usize = 256;

pub struct Syndic {
    pub id: MinionId,
    pub route: Route,
    retry: Retry,
}

struct UpperLink(Arc<Link>);

type Tasks = mpsc::Sender<(PublisherKey, Task)>;

impl Syndic {
    /// `None` for a master with none above it.
    pub fn of(config: &MasterConfig) -> Result<Option<Self>> {
        let Some(upper) = &config.upper else {
            return Ok(None);
        };
        let id = match &upper.id {
            Some(id) => id.clone(),
            None => (nix::unistd::gethostname()?.to_string_lossy().parse())
                .context("this machine's name is no id; set `id` in the master's config")?,
        };
        let route = Route {
            address: upper.entry.address.clone(),
            publish_port: upper.publish_port,
            finger: upper.entry.finger,
            pin_file: config.pinned_upper_master_file(upper),
            salt_pki: None,
        };
        let whom = format!("with the upper master {}", route.address);
        Ok(Some(Self { id, route, retry: Retry::new(whom, upper.longest_pause) }))
    }

    /// Works until the tasks are dropped.
    pub fn start(mut self, server: &Server) -> JoinSet<()> {
        let ((link, mut outbox), mut running) = (Link::new(), JoinSet::new());
        let (tasks, waiting) = mpsc::channel(MAX_WAITING_TASKS);
        let uplink = server.uplink(Arc::new(UpperLink(link)));
        let worker = uplink.clone();
        running.spawn(async move { worker.serve(waiting).await });
        running.spawn(async move {
            loop {
                let began = Instant::now();
                let Err(error) = self.hold_session(&uplink, &mut outbox, &tasks).await;
                sleep(self.retry.after(began.elapsed(), &error)).await;
            }
        });
        running
    }

    async fn hold_session(
        &self,
        uplink: &Uplink,
        outbox: &mut Outbox,
        tasks: &Tasks,
    ) -> Result<Infallible> {
        let mut session =
            Session::open(&self.id, &self.route, uplink.identity(), Role::Syndic).await?;
        let mut publications = session.subscribe(&self.route).await?;
        session.introduce(introduction())?;
        tracing::info!("Reached the upper master {} as {}", self.route.address, self.id);
        let (signer, mut answers) = (session.welcome.signing_key, JoinSet::new());
        let receive = async {
            loop {
                let publication = publications.next().await?;
                while answers.try_join_next().is_some() {}
                match publication {
                    Publication::Order(Order::Task(task)) => tasks.send((signer, task)).await?,
                    Publication::Order(Order::Match(number, question))
                        if answers.len() < MAX_OPEN_QUESTIONS =>
                    {
                        let uplink = uplink.clone();
                        answers.spawn(async move { uplink.answer(number, question).await });
                    }
                    _ => {}
                }
            }
        };
        tokio::select! {
            ended = session.converse(outbox) => ended,
            ended = receive => ended,
            ended = uplink.report_subtree() => ended,
        }
    }
}

impl Upper for UpperLink {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move { Ok(self.0.persist(&request).await?) })
    }
}

/// A syndic runs nothing itself, so its clock is all that it has to state.
fn introduction() -> Ready {
    Ready {
        clock: BootTime::now(),
        grains: Packed::new(&Value::Null),
        pillarenv: None,
        interfaces: Interfaces::of_this_host(),
        held_set: None,
        jobs: Vec::new(),
        resumed: false,
    }
}

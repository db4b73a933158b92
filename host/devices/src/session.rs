//! When a device's session opens and closes, and whose turn it is.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use brine_engine::{Driver, Engine, Failure, Module, Opening, Reply};
use brine_manifest::Limits;
use brine_model::Shared;
use brine_value::Map;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use crate::Settings;
use crate::backoff::Backoff;
use crate::link::Link;
use crate::places::{self, Place};

const LEARNED_HOST_KEYS: &str = "known_hosts";

/// While no session is open, it has no task and no socket. Clones are the same device.
#[derive(Clone)]
pub struct Device {
    settings: Arc<Shared<Arc<Settings>>>,
    learned: Arc<Path>,
    state: Arc<Mutex<State>>,
}

/// One job's turn. Dropping it settles the session, before the next job gets its own.
pub struct Held {
    device: Device,
    /// Gone only while this is being dropped.
    state: Option<OwnedMutexGuard<State>>,
    /// Whether this job has used the session.
    is_in_use: bool,
}

/// `Display` gives what the operator sees.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("cannot open a session: {0}")]
    Open(Failure),
    #[error("cannot open a session: {cause} (at the last attempt; the next is in {seconds} s)")]
    BackingOff { cause: Failure, seconds: u64 },
    #[error("the session with the device is closed")]
    Closed,
    #[error(transparent)]
    Driver(#[from] Failure),
}

#[derive(Default)]
struct State {
    session: Option<Box<Session>>,
    backoff: Option<Box<(Recipe, Backoff)>>,
    /// The place of the password that worked last, since wrong ones may lock the account.
    password: usize,
    idle_timer: Option<AbortHandle>,
}

struct Session {
    driver: Driver,
    link: Arc<Link>,
    recipe: Recipe,
    /// Lets it stay open between jobs.
    place: Option<Place>,
}

/// What a session is made from. A change to any of it calls for a new one.
#[derive(Clone, PartialEq)]
struct Recipe {
    settings: Arc<Settings>,
    driver: brine_registry::Digest,
    limits: Limits,
}

impl Device {
    /// Host keys that are accepted as new are recorded in `state_dir`.
    pub fn new(settings: Settings, state_dir: &Path) -> Self {
        Self {
            settings: Arc::new(Shared::new(Arc::new(settings))),
            learned: state_dir.join(LEARNED_HOST_KEYS).into(),
            state: Arc::default(),
        }
    }

    /// If they differ, the next job gets a new session.
    pub fn configure(&self, settings: Settings) {
        *self.settings.lock() = Arc::new(settings);
    }

    /// Jobs get their turns in the order in which they ask.
    pub async fn hold(&self) -> Held {
        let state = Some(self.state.clone().lock_owned().await);
        Held { device: self.clone(), state, is_in_use: false }
    }

    /// Waits for its turn, and logs out.
    pub async fn close(&self) {
        self.hold().await.close().await;
    }
}

impl Held {
    /// Makes sure of a session, and says whether it is a new one.
    pub async fn open(
        &mut self,
        engine: &Engine,
        module: &Module,
        limits: Limits,
    ) -> Result<bool, Error> {
        // A job keeps its session, even a broken one: on a new one, half its work would be missing.
        if self.is_in_use && self.session().is_ok() {
            return Ok(false);
        }
        self.is_in_use = true;
        let (settings, learned) =
            (self.device.settings.lock().clone(), self.device.learned.clone());
        let recipe = Recipe { settings, driver: module.digest(), limits };
        let state = self.state();
        if let Some(session) = &mut state.session
            && session.recipe == recipe
            && session.answers(recipe.settings.connect_timeout).await
        {
            return Ok(false);
        }
        state.close().await;
        Box::pin(state.open(engine, module, recipe, learned)).await?;
        Ok(true)
    }

    pub fn is_open(&self) -> bool {
        let session = self.state.as_ref().and_then(|state| state.session.as_ref());
        session.is_some_and(|session| session.is_sound())
    }

    pub async fn alive(&mut self) -> bool {
        let Ok(session) = self.session() else {
            return false;
        };
        let is_alive = session.answers(session.recipe.settings.timeout).await;
        if !is_alive {
            self.state().session = None;
        }
        is_alive
    }

    pub async fn grains(&mut self) -> Result<Map, Error> {
        Ok(self.session()?.driver.grains().await?)
    }

    /// `arguments` has every parameter by name, defaults filled in.
    pub async fn call(&mut self, function: &str, arguments: Map) -> Result<Reply, Error> {
        Ok(self.session()?.driver.call(function.to_owned(), arguments).await?)
    }

    pub async fn close(&mut self) {
        self.state().close().await;
    }

    fn state(&mut self) -> &mut State {
        self.state.as_mut().expect("the turn lasts until it is dropped")
    }

    fn session(&mut self) -> Result<&mut Session, Error> {
        let session = self.state().session.as_deref_mut();
        session.filter(|session| session.driver.is_usable()).ok_or(Error::Closed)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let state = self.state.take().filter(|state| self.is_in_use && state.session.is_some());
        if let (Some(state), Ok(runtime)) = (state, tokio::runtime::Handle::try_current()) {
            runtime.spawn(settle(state));
        }
    }
}

async fn settle(mut state: OwnedMutexGuard<State>) {
    let Some(session) = &mut state.session else {
        return;
    };
    let settings = session.recipe.settings.clone();
    session.place = session.place.take().or_else(places::take);
    let may_stay = session.place.is_some() && !settings.idle_timeout.is_zero();
    let settling = timeout(settings.timeout, session.driver.settle());
    if settling.await != Ok(Ok(true)) || !may_stay {
        return state.close().await;
    }
    let later = Arc::downgrade(OwnedMutexGuard::mutex(&state));
    let timer = tokio::spawn(close_when_idle(later, settings.idle_timeout)).abort_handle();
    if let Some(earlier) = state.idle_timer.replace(timer) {
        earlier.abort();
    }
}

async fn close_when_idle(state: Weak<Mutex<State>>, after: Duration) {
    tokio::time::sleep(after).await;
    if let Some(state) = state.upgrade() {
        // Jobs that came meanwhile go first, and stop this timer.
        Box::pin(async { state.lock().await.close().await }).await;
    }
}

impl State {
    async fn open(
        &mut self,
        engine: &Engine,
        module: &Module,
        recipe: Recipe,
        learned: Arc<Path>,
    ) -> Result<(), Error> {
        self.backoff.take_if(|failed| failed.0 != recipe);
        if let Some((_, backoff)) = self.backoff.as_deref() {
            backoff.wait().await?;
        }
        match self.log_in(engine, module, &recipe, learned).await {
            Ok(session) => (self.session, self.backoff) = (Some(Box::new(session)), None),
            Err(failure) => {
                let earlier = self.backoff.take().map(|failed| failed.1);
                self.backoff = Some(Box::new((recipe, Backoff::after(failure.clone(), earlier))));
                return Err(Error::Open(failure));
            }
        }
        Ok(())
    }

    /// Over HTTP only the driver can tell a rejected password, so each gets an instance of its own.
    async fn log_in(
        &mut self,
        engine: &Engine,
        module: &Module,
        recipe: &Recipe,
        learned: Arc<Path>,
    ) -> Result<Session, Failure> {
        let Recipe { settings, limits, .. } = recipe;
        let (mut password, end) =
            (self.password, self.password + settings.credentials.passwords.len());
        loop {
            let link = Arc::new(Link::new(settings.clone(), learned.clone(), password));
            let opening = Opening {
                id: settings.id.clone(),
                settings: settings.for_driver.clone(),
                limits: *limits,
                device: link.clone(),
            };
            match engine.open_driver(module, opening).await {
                Ok(driver) => {
                    self.password = password + link.passwords_skipped();
                    return Ok(Session { driver, link, recipe: recipe.clone(), place: None });
                }
                Err(_) if link.password_was_tried() && password + 1 < end => password += 1,
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn close(&mut self) {
        let Some(session) = self.session.take().filter(|session| session.is_sound()) else {
            return;
        };
        let Session { driver, link, recipe, .. } = *session;
        let closing = async {
            if let Err(failure) = driver.close().await {
                tracing::debug!("{} was not closed in order: {failure}", recipe.settings.id);
            }
            if let Some(link) = Arc::into_inner(link) {
                link.close().await;
            }
        };
        let _ = timeout(recipe.settings.connect_timeout, Box::pin(closing)).await;
    }
}

impl Session {
    fn is_sound(&self) -> bool {
        self.driver.is_usable() && !self.link.is_lost()
    }

    async fn answers(&mut self, limit: Duration) -> bool {
        self.is_sound() && timeout(limit, self.driver.alive()).await == Ok(Ok(true))
    }
}

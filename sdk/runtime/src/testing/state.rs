//! All that the fake host knows and remembers, one for each test's thread.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

use brine_manifest::rule::Errand;
use brine_manifest::{Access, Manifest, Rule};

use super::fake::{self, Outcome, http::Answer};
use super::tree::Tree;
use super::{Command, Device, Request};
use crate::calls::{Call, Reply};
use crate::device::Credential;
use crate::host::types::ErrorKind;
use crate::minion::Job;
use crate::process::Output;
use crate::{Map, Value};

#[derive(Default)]
pub struct State {
    /// The module under test comes first.
    pub modules: Vec<Manifest>,
    /// `None` grants all that is requested.
    pub grants: Option<Vec<Rule>>,
    pub tree: Tree,
    pub grains: Map,
    pub pillar: Map,
    pub config: Map,
    /// By environment and path.
    pub served: BTreeMap<(String, String), Vec<u8>>,
    pub jobs: Vec<Job>,
    pub schedule: Map,
    pub device: Option<Box<dyn Device>>,
    pub credentials: BTreeMap<Credential, String>,
    pub master_answers: Script<Errand, Value>,
    pub errands: Vec<(Errand, Vec<Value>)>,

    pub outputs: Script<Vec<String>, Output>,
    pub responses: Script<String, Answer>,
    pub peers: Script<String, VecDeque<Vec<u8>>>,
    pub replies: Script<String, Reply>,

    pub commands: Vec<Command>,
    pub requests: Vec<Request>,
    pub calls: Vec<Call>,
    pub sent: BTreeMap<String, Vec<u8>>,
    pub refusals: Vec<String>,
    pub log: Vec<String>,
    pub slept_nanoseconds: u64,
    pub random_bytes_drawn: u64,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

impl State {
    pub fn with<T>(action: impl FnOnce(&mut Self) -> T) -> T {
        STATE.with_borrow_mut(action)
    }

    pub fn install(manifest: Manifest) {
        Self::with(|state| {
            assert!(state.modules.is_empty(), "drop the earlier Host first");
            *state = Self { modules: vec![manifest], ..Self::default() };
        });
    }

    /// Does `action` if the rules allow `access`.
    pub fn guarded<T>(access: Access, action: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        Self::with(|state| state.permit(access).and_then(|()| action(state)))
    }

    pub fn permit(&mut self, access: Access) -> Outcome<()> {
        self.permit_by(access, |rule| rule.covers(access))
    }

    /// Like [`Self::permit`], but a no is not a refusal to record.
    pub fn allows(&self, access: Access) -> bool {
        let requests = self.modules.first().map(|manifest| &manifest.requests);
        let mut lists = requests.into_iter().chain(&self.grants);
        lists.all(|rules| rules.iter().any(|rule| rule.covers(access)))
    }

    /// Permits `access` under any rule that `suffices`.
    pub fn permit_by(&mut self, access: Access, suffices: impl Fn(&Rule) -> bool) -> Outcome<()> {
        let Some(manifest) = self.modules.first() else {
            panic!("outside a minion, start with `let host = testing::Host::new(&MODULE);`");
        };
        let covers = |rules: &Vec<Rule>| rules.iter().any(&suffices);
        let lack = match covers(&manifest.requests) {
            true if self.grants.as_ref().is_none_or(covers) => return Ok(()),
            true => "was not granted",
            false => "does not request",
        };
        let rule = access.rule();
        self.refusals.push(rule.to_string());
        fake::fail(ErrorKind::Denied, format!("the module {lack} \"{rule}\""))
    }
}

/// The answers that a test has given to each question.
pub struct Script<Q, A>(BTreeMap<Q, VecDeque<A>>);

impl<Q: Ord + Debug, A: Clone> Script<Q, A> {
    pub fn add(&mut self, question: Q, answer: A) {
        self.0.entry(question).or_default().push_back(answer);
    }

    pub fn questions(&self) -> impl Iterator<Item = &Q> {
        self.0.keys()
    }

    /// Fails the test if there is no answer; `method` is how it could have given one.
    pub fn answer(&mut self, question: &Q, method: &str) -> A {
        let next = self.0.get_mut(question).and_then(|left| match left.len() {
            1 => left.front().cloned(),
            _ => left.pop_front(),
        });
        next.unwrap_or_else(|| panic!("nothing answers {question:?}; add it with Host::{method}"))
    }
}

impl<Q, A> Default for Script<Q, A> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

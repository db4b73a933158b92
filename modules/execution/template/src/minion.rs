//! What a template reaches on a minion.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use brine_common::manifests;
use brine_render::Context;
use brine_sdk::calls::Call;
use brine_sdk::fileserver::DEFAULT_ENVIRONMENT;
use brine_sdk::manifest::Function;
use brine_sdk::{Map, Value, config, grains, map, pillar, random, time};

use crate::tree;

/// A template may build a command line from data, so as in Salt no shell reads it unless asked.
const SHELL_ON_REQUEST: [&str; 6] =
    ["cmd.run", "cmd.run_all", "cmd.run_bg", "cmd.run_stdout", "cmd.run_stderr", "cmd.retcode"];

pub struct Facts {
    grains: Value,
    pillar: Value,
    opts: Value,
}

impl Facts {
    /// `options` are laid over the minion's own.
    pub fn gather(options: Map) -> brine_sdk::Result<Self> {
        // Formulas read these without asking whether they are there. Without `__cli` they take
        // the minion for salt-ssh, and merge less.
        let mut opts = map! {
            "__cli" => "salt-minion",
            "file_client" => "remote",
            "pillarenv" => Value::Null,
            "saltenv" => Value::Null,
            "test" => false,
        };
        opts.extend(config::all()?.into_iter().chain(options));
        Ok(Self { grains: grains::all()?.into(), pillar: pillar::all()?.into(), opts: opts.into() })
    }

    pub fn environment(&self) -> String {
        self.opts.get("saltenv").and_then(Value::as_str).unwrap_or(DEFAULT_ENVIRONMENT).to_owned()
    }

    pub fn context(&self, variables: Map) -> Context<'_> {
        Context { grains: &self.grains, pillar: &self.pillar, opts: &self.opts, variables }
    }
}

pub struct Minion<'a> {
    pub facts: &'a Facts,
    pub environment: &'a str,
    /// How many renderings this one is inside of.
    pub depth: usize,
    /// By their modules.
    functions: RefCell<BTreeMap<String, Vec<Function>>>,
}

impl<'a> Minion<'a> {
    pub fn new(facts: &'a Facts, environment: &'a str) -> Self {
        Self { facts, environment, depth: 0, functions: RefCell::default() }
    }
}

impl brine_render::Host for Minion<'_> {
    fn template(&mut self, path: &str) -> Result<Option<String>, String> {
        tree::read(self.environment, path).map_err(|error| error.to_string())
    }

    fn has_function(&self, function: &str) -> bool {
        let (module, name) = function.split_once('.').unwrap_or_default();
        let mut known = self.functions.borrow_mut();
        let fetch = || manifests::functions(module).unwrap_or_default();
        tree::function(function).is_some()
            || known.entry(module.to_owned()).or_insert_with(fetch).iter().any(|it| it.name == name)
    }

    fn call(
        &mut self,
        function: &str,
        positional: Vec<Value>,
        mut keywords: Map,
    ) -> Result<Value, String> {
        if SHELL_ON_REQUEST.contains(&function) {
            keywords.entry("python_shell".into()).or_insert(false.into());
        }
        let result = match tree::function(function) {
            Some(own) => own.call(self, positional, keywords),
            None => Call { function: function.to_owned(), positional, keywords }
                .reply()
                .map(|reply| reply.value),
        };
        result.map_err(|error| error.to_string().trim_start_matches("ERROR: ").to_owned())
    }

    fn random(&mut self) -> Result<[u8; 32], String> {
        let mut bytes = [0; 32];
        random::fill(&mut bytes);
        Ok(bytes)
    }

    fn now(&self) -> Result<Duration, String> {
        Ok(time::now())
    }
}

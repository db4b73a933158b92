//! What is known of devices without dialling them, and which of them a target names.

use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use brine_config::MasterConfig;
use brine_model::MinionId;
use brine_protocol::operator::Refusal;
use brine_roots::PillarSource;
use brine_roster::{Entry, Roster};
use brine_target::{Candidate, Expression, Kind, Nodegroups, Target, Verdict};
use brine_value::{Map, Value, map, merge};

use super::Arguments;
use super::grain_cache::Grains;
use crate::terminal::complain;

pub struct Inventory {
    roster: Roster,
    /// What the master's config gives every device. All else goes over it.
    default_grains: Map,
    default_pillar: Map,
    cached: Grains,
    pillar: PillarSource,
    pillarenv: Option<String>,
    nodegroups: Nodegroups,
}

pub struct Selected {
    pub id: MinionId,
    /// Else it is matched again, with the grains that it reports.
    pub is_certain: bool,
}

impl Inventory {
    pub fn new(config: &MasterConfig, roster: Roster, cached: Grains) -> Result<Self> {
        let common = &config.common;
        let option = |name: &str| match common.options.get(name) {
            None | Some(Value::Null) => Ok(Map::new()),
            Some(Value::Map(map)) => Ok(map.clone()),
            Some(other) => bail!("the option `{name}` must be a mapping, not {}", other.kind()),
        };
        let mut default_pillar = option("pillar")?;
        for proxy in [option("proxy")?, option("roster_defaults")?] {
            Entry { proxy, ..Entry::default() }.apply_to(&mut default_pillar);
        }
        let mut groups = option("nodegroups")?;
        for (name, members) in &roster.groups {
            let members: Vec<_> = members.iter().map(MinionId::as_str).collect();
            let definition = if members.is_empty() {
                "not *".to_owned()
            } else {
                format!("L@{}", members.join(","))
            };
            groups.insert(name.into(), definition.into());
        }
        Ok(Self {
            default_grains: option("grains")?,
            pillar: common.pillar(),
            pillarenv: common.sources.pillarenv.clone(),
            nodegroups: Nodegroups::from_value(&groups.into())?,
            default_pillar,
            roster,
            cached,
        })
    }

    pub fn parse(&self, expression: &Expression) -> Result<Target, Refusal> {
        Target::parse(expression, &self.nodegroups).map_err(Refusal::malformed_target)
    }

    /// In the roster's order. Where that has no match, names are looked up in pillar.
    pub fn select(
        &self,
        target: &Target,
        expression: &Expression,
        arguments: &Arguments,
    ) -> Result<Vec<Selected>> {
        let ids: Vec<_> = self.roster.devices.keys().collect();
        let judge = |id| self.judge(target, id, arguments.invasive_targeting);
        let mut selected = Vec::new();
        for (id, verdict) in ids.iter().zip(in_parallel(&ids, judge)) {
            let verdict = verdict.map_err(Refusal::malformed_target)?;
            let is_certain = verdict == Verdict::Yes;
            selected.extend(
                (verdict != Verdict::No).then(|| Selected { id: (*id).clone(), is_certain }),
            );
        }
        let named = literal_ids(target, expression);
        if selected.is_empty() {
            return Ok(self.look_up(named));
        }
        if !arguments.preview_target && !arguments.use_proxy {
            for id in named.iter().filter(|id| !self.roster.devices.contains_key(*id)) {
                complain(format_args!("{id} is left out: it is not in the roster"));
            }
        }
        Ok(selected)
    }

    /// Those of the config and the roster, which go over what the device reports.
    pub fn fixed_grains(&self, id: &MinionId) -> Map {
        let mut grains = self.default_grains.clone();
        if let Some(entry) = self.roster.devices.get(id) {
            merge::recurse(&mut grains, entry.grains.clone(), true);
        }
        grains
    }

    pub fn cached_grains(&self, id: &MinionId) -> Map {
        let cached =
            self.cached.get(id).and_then(|grains| brine_value::from_msgpack(&grains.0).ok());
        cached.unwrap_or_default()
    }

    /// It blocks.
    pub fn pillar(&self, id: &MinionId, grains: &Value) -> Result<Value> {
        let mut pillar = self.default_pillar.clone();
        if let Value::Map(compiled) =
            self.pillar.compile(id.as_str(), grains, self.pillarenv.as_deref())?
        {
            merge::recurse(&mut pillar, compiled, false);
        }
        self.roster.devices.get(id).into_iter().for_each(|entry| entry.apply_to(&mut pillar));
        Ok(pillar.into())
    }

    fn known_grains(&self, id: &MinionId) -> Value {
        let mut grains = self.cached_grains(id);
        grains.extend(self.fixed_grains(id).into_iter().chain(map! { "id" => id.as_str() }));
        grains.into()
    }

    /// Looks no further than the target needs. A device whose pillar fails stays undecided, so
    /// that its visit names it and the fault.
    fn judge(
        &self,
        target: &Target,
        id: &MinionId,
        invasive: bool,
    ) -> Result<Verdict, brine_target::Error> {
        let by_id = Candidate { id: id.as_str(), grains: None, pillar: None };
        let verdict = target.matches(&by_id)?;
        if verdict != Verdict::Unknown || invasive {
            return Ok(verdict);
        }
        let grains = self.known_grains(id);
        let by_grains = Candidate { grains: Some(&grains), ..by_id };
        match target.matches(&by_grains)? {
            Verdict::Unknown => target.matches(&Candidate {
                pillar: self.pillar(id, &grains).ok().as_ref(),
                ..by_grains
            }),
            verdict => Ok(verdict),
        }
    }

    /// Those whose pillar describes a device, or fails.
    fn look_up(&self, ids: Vec<MinionId>) -> Vec<Selected> {
        let is_device = |id| match self.pillar(id, &self.known_grains(id)) {
            Ok(pillar) => pillar.get("proxy").is_some_and(Value::is_truthy),
            Err(_) => true,
        };
        let mut selected = Vec::new();
        for (id, is_device) in
            ids.iter().zip(in_parallel(&ids.iter().collect::<Vec<_>>(), is_device))
        {
            match is_device {
                true => selected.push(Selected { id: id.clone(), is_certain: true }),
                false => {
                    complain(format_args!("{id} is in no roster, and its pillar has no `proxy`"))
                }
            }
        }
        selected
    }
}

fn literal_ids(target: &Target, expression: &Expression) -> Vec<MinionId> {
    let is_name = expression.kind == Kind::Glob && !expression.text.contains(['*', '?', '[']);
    let name = is_name.then_some(&expression.text);
    target
        .literal_ids()
        .into_iter()
        .flatten()
        .chain(name)
        .filter_map(|id| id.parse().ok())
        .collect()
}

/// Compiling pillar is most of the work, so each core takes a share.
fn in_parallel<'a, T: Send>(
    ids: &[&'a MinionId],
    work: impl Fn(&'a MinionId) -> T + Sync,
) -> Vec<T> {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    std::thread::scope(|scope| {
        let shares = ids.chunks(ids.len().div_ceil(cores).max(1));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().map(|id| work(id)).collect::<Vec<_>>()))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("matching does not panic"))
            .collect()
    })
}

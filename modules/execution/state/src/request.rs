//! The options that every function takes, and the steps from them to an answer.

use brine_common::arguments::words;
use brine_sdk::minion::{self, Stale};
use brine_sdk::{Map, Value, config, grains, map, pillar, set_retcode, state};

use crate::functions::Functions;
use crate::plan::Plan;
use crate::problems::{NO_PILLAR, NOT_COMPILED, Problems, STATE_FAILED, cause};
use crate::run::{Mode, Runner};
use crate::tree::{High, Selection, Tree};

const OPTIONS: [&str; 6] = ["test", "pillar", "saltenv", "queue", "concurrent", "pillarenv"];
/// `state.single` leaves keywords of these names to its state.
const TREE_OPTIONS: [&str; 3] = ["exclude", "whitelist", "failhard"];
/// Salt's options that ask for what happens here anyway.
const NEEDLESS: [&str; 2] = ["sync_mods", "force"];
const LACKING: [&str; 7] =
    ["cache", "localconfig", "mock", "orchestration_jid", "pillar_enc", "state_events", "terse"];

/// The list of problems takes the result's place, as in Salt.
pub fn answer(work: impl FnOnce() -> Result<Value, Problems>) -> Value {
    work().unwrap_or_else(|problems| {
        set_retcode(problems.retcode.unwrap_or(NOT_COMPILED));
        problems.into_value()
    })
}

pub enum Wanted<'a> {
    /// By the usual top file, or by this one.
    Top(Option<&'a str>),
    Named(&'a Value),
    Data(Map),
}

pub struct Request {
    tree: Tree,
    mode: Mode,
    exclude: Vec<Value>,
    whitelist: Vec<Value>,
}

impl Request {
    /// Whether `state.single` keeps this keyword from the state function.
    pub fn takes_for_single(keyword: &Value) -> bool {
        keyword.as_str().is_some_and(|name| OPTIONS.contains(&name))
    }

    /// Holds the minion's one turn at running states, until the function returns.
    pub fn to_run(options: Map) -> Result<Self, Problems> {
        check_names(&options)?;
        let waits = match options.get("queue").filter(|queue| !queue.is_null()) {
            Some(queue) => queue.is_truthy(),
            None => config::get("state_queue")?.as_ref().is_some_and(Value::is_truthy),
        };
        if flag(&options, "concurrent")? != Some(true)
            && let Some(holder) = minion::lock("state", waits)?
        {
            return Err(Problems::one(format_args!(
                "Another state run is under way ({holder}); pass queue=True to wait for it"
            )));
        }
        Self::to_show(options)
    }

    pub fn to_show(mut options: Map) -> Result<Self, Problems> {
        check_names(&options)?;
        let (test, failhard) = (flag(&options, "test")?, flag(&options, "failhard")?);
        let mut take = |name| options.swap_remove(name).filter(|value| !value.is_null());
        let configured = Value::from(config::all()?);
        let own = |name| configured.get(name).filter(|value| !value.is_null()).cloned();

        let pillarenv = own("pillarenv").unwrap_or("base".into());
        if take("pillarenv").is_some_and(|asked| asked != pillarenv) {
            return Err(Problems::one(
                "Brine takes `pillarenv` from the minion's configuration only",
            ));
        }
        prepare_pillar(take("pillar"))?;

        let is_set = |value: Option<Value>| value == Some(true.into());
        let test = match test {
            Some(test) => test,
            None => {
                is_set(own("test")) || is_set(grains::get("test")?) || is_set(pillar::get("test")?)
            }
        };
        let saltenv = take("saltenv").or_else(|| own("saltenv")).or_else(|| own("environment"));
        let tree = Tree::new(saltenv.map(|name| name.to_string()), test)?;
        let failhard = failhard
            .unwrap_or(is_set(own("failhard")) || is_set(tree.setting("failhard").cloned()));
        Ok(Self {
            tree,
            mode: Mode { test, failhard },
            exclude: take("exclude").as_ref().map(listed).unwrap_or_default(),
            whitelist: take("whitelist").as_ref().map(listed).unwrap_or_default(),
        })
    }

    /// Runs all the states, or those with the id `only` and what they need.
    pub fn apply(&self, wanted: Wanted, only: Option<&str>) -> Result<Value, Problems> {
        let is_highstate = matches!(wanted, Wanted::Top(_));
        let mut problems = Problems::default();
        let Some(high) = self.load(wanted, &mut problems) else {
            // Salt's words, which scripts look for.
            let comment =
                "No Top file or master_tops data matches found. Please see master log for details.";
            return problems.or(()).map(|()| no_states(comment));
        };
        if is_highstate && high.declarations.is_empty() {
            return problems.or(()).map(|()| no_states("No states found for this minion"));
        }
        let mut functions = Functions::default();
        let mut plan = Plan::new(high, &mut functions, problems)?;
        if let Some(id) = only {
            plan.narrow_to(id)?;
        }
        let (results, has_failed) = Runner::new(&plan, functions, self.mode).run();
        // As in Salt, a run without any state is no success.
        set_retcode(if has_failed || results.is_empty() { STATE_FAILED } else { 0 });
        Ok(results.into())
    }

    pub fn high(&self, wanted: Wanted) -> Result<High, Problems> {
        let mut problems = Problems::default();
        let high = self.load(wanted, &mut problems).unwrap_or_default();
        crate::plan::check_forms(&high, &mut problems);
        problems.or(high)
    }

    pub fn low(&self, wanted: Wanted) -> Result<Value, Problems> {
        let mut problems = Problems::default();
        let high = self.load(wanted, &mut problems).unwrap_or_default();
        Ok(Plan::new(high, &mut Functions::default(), problems)?.to_value())
    }

    pub fn top(&self) -> Result<Value, Problems> {
        let mut problems = Problems::default();
        let selection = self.tree.select(None, &mut problems);
        let shown = selection.into_iter().map(|(environment, names)| {
            (environment.into(), names.into_iter().map(|(name, _)| name).collect())
        });
        problems.or(Value::Map(shown.collect()))
    }

    /// `None` if the top file has nothing for this minion.
    fn load(&self, wanted: Wanted, problems: &mut Problems) -> Option<High> {
        let mut high = match wanted {
            Wanted::Data(data) => self.tree.adopt(data, problems),
            Wanted::Named(names) => {
                let names = listed(names).iter().map(|name| (name.to_string(), None)).collect();
                self.tree.load(Selection::from([(self.tree.environment(), names)]), problems)
            }
            Wanted::Top(file) => {
                let mut selection = self.tree.select(file, problems);
                if selection.is_empty() {
                    return None;
                }
                for names in selection.values_mut().filter(|_| !self.whitelist.is_empty()) {
                    names.retain(|(name, _)| self.whitelist.contains(&name.into()));
                }
                self.tree.load(selection, problems)
            }
        };
        high.exclusions.extend(self.exclude.iter().cloned());
        Some(high)
    }
}

fn check_names(options: &Map) -> Result<(), Problems> {
    let (mut problems, known) = (Problems::default(), [&OPTIONS[..], &TREE_OPTIONS].concat());
    for (name, value) in options {
        match &*name.to_string() {
            name if known.contains(&name) || NEEDLESS.contains(&name) => {}
            name if LACKING.contains(&name) && !value.is_truthy() => {}
            name if LACKING.contains(&name) => {
                problems.add(format_args!("Salt has the option '{name}', but Brine does not"));
            }
            name => {
                let hint = state::hint(name, known.iter().copied());
                problems.add(format_args!("There is no option '{name}'{hint}"));
            }
        }
    }
    problems.or(())
}

/// A word such as `test=Ture` must not start a real run, nor pass for a dry one.
fn flag(options: &Map, name: &str) -> Result<Option<bool>, Problems> {
    match options.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(flag @ (Value::Bool(_) | Value::Int(0 | 1))) => Ok(Some(flag.is_truthy())),
        Some(other) => {
            Err(Problems::one(format_args!("'{name}' must be True or False, not {}", other.kind())))
        }
    }
}

/// Every run starts from fresh pillar, as in Salt.
fn prepare_pillar(overlay: Option<Value>) -> Result<(), Problems> {
    minion::refresh(Stale::Pillar).map_err(|error| {
        let mut problems = Problems::one("Pillar failed to render with the following messages:");
        problems.add(cause(&error));
        problems.retcode = Some(NO_PILLAR);
        problems
    })?;
    match overlay {
        None => Ok(()),
        Some(Value::Map(overlay)) => Ok(minion::overlay_pillar(&overlay)?),
        Some(other) => {
            Err(Problems::one(format_args!("'pillar' must be a mapping, not {}", other.kind())))
        }
    }
}

/// A list, or names with commas between them.
fn listed(value: &Value) -> Vec<Value> {
    match value {
        Value::List(items) => items.clone(),
        Value::Map(_) => vec![value.clone()],
        names => words(names).into_iter().map(Value::from).collect(),
    }
}

fn no_states(comment: &str) -> Value {
    set_retcode(STATE_FAILED);
    let result = map! {
        "result" => false,
        "comment" => comment,
        "name" => "No States",
        "changes" => Map::new(),
        "__run_num__" => 0,
    };
    map! { "no_|-states_|-states_|-None" => result }.into()
}

//! State runs: a block or a line for each state, and a summary for each minion.

use std::str::FromStr;

use brine_value::{Map, Value};

use crate::page::{Color, Page};
use crate::text::{inert, label, lines, printed};
use crate::{Error, Options, nested};

/// Where the values of a state's block begin.
const MARGIN: usize = 14;

/// Salt's `state_output`, `state_verbose` and their kin.
#[derive(Clone, Copy, Debug)]
pub struct StateOptions {
    pub detail: Detail,
    /// Also show the states that succeeded and changed nothing.
    pub verbose: bool,
    /// Show times.
    pub profile: bool,
    pub percentages: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Detail {
    blocks: Blocks,
    /// The `_id` forms show a state's id in place of its name.
    by_id: bool,
}

/// Which states get a block. The others get a line.
#[derive(Clone, Copy, Debug, Default)]
enum Blocks {
    #[default]
    All,
    Changed,
    Failed,
    None,
}

impl Default for StateOptions {
    fn default() -> Self {
        Self { detail: Detail::default(), verbose: true, profile: true, percentages: false }
    }
}

impl FromStr for Detail {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let lower = name.to_lowercase();
        let blocks = match lower.strip_suffix("_id").unwrap_or(&lower) {
            "full" | "filter" => Blocks::All,
            "changes" => Blocks::Changed,
            "mixed" => Blocks::Failed,
            "terse" => Blocks::None,
            _ => return Err(Error::BadStateOutput(name.into())),
        };
        Ok(Self { blocks, by_id: lower.ends_with("_id") })
    }
}

/// Whether one of the minions in `data` has answered with the results of states.
pub fn has_state_results(data: &Value) -> bool {
    let mut answers = data.as_map().into_iter().flat_map(Map::values).filter_map(Value::as_map);
    answers.any(|results| states(results).is_some_and(|states| !states.is_empty()))
}

pub fn render(data: &Value, options: &Options) -> Option<String> {
    let mut page = Page::new(options.color);
    for (minion, answer) in data.as_map()? {
        let minion = label(minion);
        let mut heading = |color| page.line(0, color, &[&minion, ":"]);
        match answer {
            Value::Map(results) => {
                let states = states(results)?;
                let mut troubles = states.iter().filter(|state| state.result != Some(true));
                heading(troubles.next_back().map_or(Color::GREEN, State::color));
                states.iter().for_each(|state| state.show(&mut page, options));
                summarize(&mut page, &minion, &states, options.states);
            }
            Value::List(errors) => {
                heading(Color::LIGHT_RED);
                page.line(4, Color::LIGHT_RED, &["Data failed to compile:"]);
                for error in errors {
                    page.line(
                        0,
                        Color::LIGHT_RED,
                        &["----------\n    ", &flush_left(&printed(error))],
                    );
                }
            }
            other => {
                heading(Color::CYAN);
                lines(&printed(other))
                    .for_each(|line| page.line(0, Color::GREEN, &["    ", &inert(line)]));
            }
        }
    }
    Some(page.text)
}

struct State<'a> {
    /// The module, the id, the name and the function.
    tag: [&'a str; 4],
    result: Option<bool>,
    fields: &'a Value,
}

/// In the order of their run.
fn states(results: &Map) -> Option<Vec<State<'_>>> {
    let mut states =
        results.iter().map(|(tag, fields)| State::read(tag, fields)).collect::<Option<Vec<_>>>()?;
    states.sort_by_key(|state| state.fields.get("__run_num__").and_then(Value::as_i64));
    Some(states)
}

impl<'a> State<'a> {
    fn read(tag: &'a Value, fields: &'a Value) -> Option<Self> {
        let (module, rest) = tag.as_str()?.split_once("_|-")?;
        let (rest, function) = rest.rsplit_once("_|-")?;
        let (id, name) = rest.split_once("_|-")?;
        let result =
            Some(fields.get("result")?).filter(|result| !result.is_null()).map(Value::is_truthy);
        Some(Self { tag: [module, id, name, function], result, fields })
    }

    fn changes(&self) -> Option<&'a Value> {
        self.fields.get("changes").filter(|changes| changes.is_truthy())
    }

    fn text(&self, field: &str) -> Option<String> {
        Some(match self.fields.get(field)? {
            Value::List(items) if field == "warnings" => {
                items.iter().map(printed).collect::<Vec<_>>().join("\n")
            }
            other => printed(other).into_owned(),
        })
    }

    fn color(&self) -> Color {
        match (self.result, self.changes()) {
            (Some(false), _) => Color::RED,
            (None, _) => Color::LIGHT_YELLOW,
            (_, Some(_)) => Color::CYAN,
            _ => Color::GREEN,
        }
    }

    fn show(&self, page: &mut Page, options: &Options) {
        let StateOptions { detail, verbose, profile, .. } = options.states;
        let is_clean = self.result == Some(true) && self.changes().is_none();
        let has_block = match detail.blocks {
            _ if is_clean && !verbose => return,
            Blocks::All => true,
            Blocks::Changed => !is_clean,
            Blocks::Failed => self.result == Some(false),
            Blocks::None => false,
        };
        let [module, id, name, function] = self.tag;
        let (name, function) =
            (if detail.by_id { id } else { name }, format!("{module}.{function}"));
        let duration = self.text("duration").map(|number| format!("{number} ms"));
        let times = self.text("start_time").zip(duration).filter(|_| profile);
        if !has_block {
            let verdict = match (self.result, is_clean) {
                (Some(false), _) => "Failed",
                (None, _) => "Differs",
                (_, true) => "Clean",
                _ => "Changed",
            };
            let times = times
                .map(|(start, duration)| format!(" - Started: {start} - Duration: {duration}"));
            let line = format!(
                " Name: {name} - Function: {function} - Result: {verdict}{}",
                times.unwrap_or_default()
            );
            page.line(1, self.color(), &[&flush_left(&line)]);
            return self.show_warnings(page);
        }

        page.line(0, self.color(), &["----------"]);
        let (started, duration) = times.unzip();
        let fields = [
            ("ID", Some(id.to_owned())),
            ("Function", Some(function)),
            ("Name", (name != id).then(|| name.to_owned())),
            ("Result", Some(Value::from(self.result).to_string())),
            ("Comment", Some(self.text("comment").unwrap_or_default().trim().to_owned())),
            ("Started", started),
            ("Duration", duration),
        ];
        for (heading, text) in fields {
            let Some(text) = text else { continue };
            let text =
                if heading == "Comment" { hanging(&text, MARGIN) } else { flush_left(&text) };
            page.line(4, self.color(), &[&format!("{heading:>8}: "), &text]);
        }
        let options = Options { failed: false, ..*options };
        let changes = self.changes().map(|changes| {
            format!("\n{}", nested::render_at(changes, MARGIN, &options).trim_end())
        });
        page.line(0, self.color(), &["     Changes:   ", &changes.unwrap_or_default()]);
        self.show_warnings(page);
    }

    fn show_warnings(&self, page: &mut Page) {
        if let Some(warnings) = self.text("warnings") {
            page.line(3, Color::LIGHT_RED, &[" Warnings: ", &hanging(&warnings, MARGIN)]);
        }
    }
}

fn summarize(page: &mut Page, minion: &str, states: &[State], options: StateOptions) {
    let count = |holds: &dyn Fn(&State) -> bool| states.iter().filter(|state| holds(state)).count();
    let [succeeded, failed, pending] =
        [Some(true), Some(false), None].map(|result| count(&|state| state.result == result));
    let (changed, warned) = (
        count(&|state| state.changes().is_some()),
        count(&|state| state.text("warnings").is_some()),
    );
    let digits =
        [succeeded, failed, pending, warned].into_iter().max().and_then(usize::checked_ilog10);
    let width = "Succeeded: ".len() + digits.map_or(0, |digits| digits as usize + 1);
    let row = |heading: &str, number: Value| {
        format!("{heading}: {:>1$}", number.to_string(), width - heading.len() - 2)
    };
    let (rule, failure_color) =
        ("-".repeat(width), if failed > 0 { Color::RED } else { Color::CYAN });

    page.line(0, Color::CYAN, &["\nSummary for ", minion, "\n", &rule]);
    page.paint(0, Color::GREEN, &[&row("Succeeded", (succeeded + pending).into())]);
    let notes = [("unchanged", pending, Color::LIGHT_YELLOW), ("changed", changed, Color::GREEN)];
    for (index, (what, number, color)) in notes.into_iter().filter(|note| note.1 > 0).enumerate() {
        page.text += if index == 0 { " (" } else { ", " };
        page.paint(0, color, &[&format!("{what}={number}")]);
    }
    page.text += if pending + changed > 0 { ")\n" } else { "\n" };
    page.line(0, failure_color, &[&row("Failed", failed.into())]);
    if options.percentages && !states.is_empty() {
        let share = |number: usize| {
            Value::from((number as f64 * 10_000.0 / states.len() as f64).round() / 100.0)
        };
        page.line(0, Color::GREEN, &[&row("Success %", share(succeeded + pending))]);
        page.line(0, failure_color, &[&row("Failure %", share(failed))]);
    }
    if warned > 0 {
        page.line(0, Color::LIGHT_RED, &[&row("Warnings", warned.into())]);
    }
    page.line(
        0,
        Color::CYAN,
        &[&rule, &format!("\nTotal states run: {:>1$}", states.len(), width - 7)],
    );
    if options.profile {
        let durations =
            states.iter().filter_map(|state| state.text("duration")?.parse::<f64>().ok());
        let total = durations.fold(0.0, |sum, duration| sum + duration);
        let (total, unit) = if total > 999.0 { (total / 1000.0, "s") } else { (total, "ms") };
        page.line(0, Color::CYAN, &[&format!("Total run time: {total:>0$.3} {unit}", width - 5)]);
    }
}

fn hanging(text: &str, margin: usize) -> String {
    inert(text).replace('\n', &format!("\n{:margin$}", ""))
}

/// Salt does not indent these texts' later lines. One that could pose as a minion's heading is.
fn flush_left(text: &str) -> String {
    let mut shown = String::new();
    for line in inert(text).split_inclusive('\n') {
        let could_pose = !shown.is_empty()
            && !line.starts_with(' ')
            && line.split_whitespace().next().is_some_and(|word| word.ends_with(':'));
        shown.extend([if could_pose { "    " } else { "" }, line]);
    }
    shown
}

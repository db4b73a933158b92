//! Salt's order of a run: of the steps whose requisites are done, the one that is due first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use brine_sdk::Value;

use super::{Graph, Kind, State, Step};
use crate::problems::Problems;

/// Orders count in ten-thousandths, the step between the states of one `names`.
const SCALE: i128 = 10_000;
/// How far `last` is beyond the states without an order.
const LAST: i128 = 1_000_000;

/// Also writes each state's `order` as the number that it stands for.
pub fn sort(states: &mut [State], graph: &Graph, problems: &mut Problems) -> Vec<Step> {
    let orders = Orders::of(states, problems);
    let rank = |step: Step| {
        let State { module, name, function, .. } = &states[step.state];
        let own = orders.exact[step.state];
        Reverse((
            orders.due(graph, step).min(own),
            own,
            [&**module, name, function].concat(),
            &states[step.state].id,
            step,
        ))
    };
    let mut waiting = vec![0; 2 * states.len()];
    let mut ready = BinaryHeap::new();
    for step in graph.steps() {
        waiting[step.slot()] = graph.before(step).count();
        ready.extend((waiting[step.slot()] == 0).then(|| rank(step)));
    }
    let mut steps = Vec::new();
    while let Some(Reverse((.., step))) = ready.pop() {
        steps.push(step);
        for (later, _) in graph.after(step) {
            waiting[later.slot()] -= 1;
            ready.extend((waiting[later.slot()] == 0).then(|| rank(later)));
        }
    }
    report_cycles(states, graph, &waiting, problems);
    for (state, order) in states.iter_mut().zip(orders.exact) {
        let number = if order % SCALE == 0 {
            Value::Int(order / SCALE)
        } else {
            (order as f64 / SCALE as f64).into()
        };
        state.arguments.insert("order".into(), number);
    }
    steps
}

struct Orders {
    /// As written, but for `first` and `last`.
    written: Vec<i128>,
    /// With `names` told apart, and negative numbers counted from the end.
    exact: Vec<i128>,
}

impl Orders {
    fn of(states: &[State], problems: &mut Problems) -> Self {
        let numbers = states.iter().filter_map(|state| state.argument("order")?.as_i64());
        let unordered = numbers
            .map(i128::from)
            .fold(1, |cap, order| if order >= cap { order + 100 } else { cap });
        let (mut written, mut exact) = (Vec::new(), Vec::new());
        for state in states {
            let order = match state.argument("order") {
                Some(Value::Int(number)) => number.saturating_mul(SCALE),
                Some(Value::Float(number)) => (number * SCALE as f64) as i128,
                Some(Value::Str(word)) if word == "first" => 0,
                Some(Value::Str(word)) if word == "last" => (unordered + LAST) * SCALE,
                None => unordered * SCALE,
                Some(_) => {
                    problems.at(
                        &state.site,
                        "order",
                        "`order` must be a number without quotes, `first` or `last`",
                    );
                    0
                }
            };
            let named = order.saturating_add(state.name_order as i128);
            written.push(order);
            exact.push(if named < 0 { named + (unordered + LAST) * SCALE } else { named });
        }
        Self { written, exact }
    }

    /// A step is as urgent as those that wait for it directly. Salt passes over any whose
    /// requisite weighs less than an earlier one's.
    fn due(&self, graph: &Graph, step: Step) -> i128 {
        let (mut due, mut heaviest) = (i128::MAX, Kind::Onfail);
        for (later, kind) in graph.after(step) {
            if kind >= heaviest {
                (due, heaviest) = (due.min(self.written[later.state]), kind);
            }
        }
        due
    }
}

/// Every step that still waits does so for another, so walking back from it ends in a cycle.
fn report_cycles(states: &[State], graph: &Graph, waiting: &[usize], problems: &mut Problems) {
    let mut visited = vec![false; waiting.len()];
    for start in graph.steps().filter(|step| waiting[step.slot()] > 0) {
        let (mut path, mut step) = (Vec::new(), start);
        while !std::mem::replace(&mut visited[step.slot()], true) {
            let Some((earlier, kind)) =
                graph.before(step).find(|(earlier, _)| waiting[earlier.slot()] > 0)
            else {
                break;
            };
            path.push((step, kind, earlier));
            step = earlier;
        }
        if let Some(first) = path.iter().position(|(later, ..)| *later == step) {
            problems.add(std::fmt::from_fn(|f| describe(f, states, &path[first..])));
        }
    }
}

fn describe(
    f: &mut std::fmt::Formatter,
    states: &[State],
    cycle: &[(Step, Kind, Step)],
) -> std::fmt::Result {
    const LINKS_SHOWN: usize = 20;
    f.write_str("Recursive requisites were found:")?;
    for (later, kind, earlier) in cycle.iter().take(LINKS_SHOWN) {
        let (later, earlier) = (&states[later.state], &states[earlier.state]);
        write!(
            f,
            "\n    {}: '{}' waits for '{}' ({kind})",
            later.site.near(&earlier.id),
            later.id,
            earlier.id
        )?;
    }
    match cycle.len().saturating_sub(LINKS_SHOWN) {
        0 => Ok(()),
        more => write!(f, "\n    ... and {more} more"),
    }
}

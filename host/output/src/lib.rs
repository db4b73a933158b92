//! Salt's outputters: results as text for people and scripts.
//!
//! Results come from minions, so nothing in them may reach a terminal as a command.

mod highstate;
mod json;
mod key;
mod lines;
mod nested;
mod options;
mod page;
mod pprint;
mod table;
#[cfg(test)]
mod tests;
mod text;

use brine_value::Value;
use brine_yaml::{Layout, Style};

pub use highstate::{Detail, StateOptions, has_state_results};
pub use options::{Error, Indent, Options, Outputter};
pub use text::inert;

/// Exactly what to print: nothing at all, or text that ends in one newline.
///
/// Data that lacks the shape an outputter needs is shown by the nested one.
pub fn render(outputter: Outputter, data: &Value, options: &Options) -> String {
    let shaped = match outputter {
        Outputter::Nested => None,
        Outputter::Json => Some(json::render(data, options.indent)),
        Outputter::Yaml => Some(yaml(data, options.indent)),
        Outputter::Txt => Some(lines::txt(data)),
        Outputter::Raw => Some(inert(&data.to_string()).into_owned()),
        Outputter::Pprint => Some(pprint::render(data, options.indent)),
        Outputter::Quiet => Some(String::new()),
        Outputter::Highstate => highstate::render(data, options),
        Outputter::Key => key::render(data, options),
        Outputter::Table => table::render(data, options),
        Outputter::NewlineValuesOnly => lines::values_only(data),
    };
    let mut text = shaped.unwrap_or_else(|| nested::render(data, options));
    // In YAML, a last character such as a no-break space is data.
    let kept = if outputter == Outputter::Yaml { text.trim_ascii_end() } else { text.trim_end() };
    text.truncate(kept.len());
    if !text.is_empty() {
        text.push('\n');
    }
    text
}

fn yaml(data: &Value, indent: Option<Indent>) -> String {
    let style = match indent {
        Some(Indent::Spaces(spaces)) => Style { indent: spaces.into(), ..Style::default() },
        Some(Indent::Compact) => Style { layout: Layout::Flow, ..Style::default() },
        Some(Indent::Pretty) | None => Style::default(),
    };
    brine_yaml::dump(data, &style)
}

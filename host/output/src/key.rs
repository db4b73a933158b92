//! Keys under the heading of their state, as `brine key` lists them.

use brine_value::Value;

use crate::Options;
use crate::nested::sorted;
use crate::page::{Color, Page};
use crate::text::{inert, label, printed};

/// Takes a mapping from states to lists of ids, or to mappings from ids to key text.
pub fn render(data: &Value, options: &Options) -> Option<String> {
    let mut page = Page::new(options.color);
    for (state, keys) in sorted(data.as_map()?) {
        let (heading, heading_color, color) = match state.as_str()? {
            "local" => ("Local Keys:", Color::LIGHT_MAGENTA, Color::MAGENTA),
            "minions" => ("Accepted Keys:", Color::LIGHT_GREEN, Color::GREEN),
            "minions_denied" => ("Denied Keys:", Color::LIGHT_MAGENTA, Color::MAGENTA),
            "minions_pre" => ("Unaccepted Keys:", Color::LIGHT_RED, Color::RED),
            "minions_rejected" => ("Rejected Keys:", Color::LIGHT_BLUE, Color::BLUE),
            _ => return None,
        };
        page.line(0, heading_color, &[heading]);
        if let Value::Map(keys) = keys {
            for (id, key) in sorted(keys) {
                page.line(0, color, &[&label(id), ":  ", &inert(&printed(key))]);
            }
        } else {
            let mut ids: Vec<_> = keys.as_list()?.iter().map(label).collect();
            ids.sort_unstable();
            ids.iter().for_each(|id| page.line(0, color, &[id]));
        }
    }
    Some(page.text)
}

//! Whitespace control, from the configuration and from a template's `#jinja2:` line.

use brine_value::Value;

use crate::Context;

#[derive(Clone, Copy, Default)]
pub(crate) struct Whitespace {
    /// Removes the line break after a tag.
    pub trim_blocks: bool,
    /// Removes the indentation before a tag.
    pub lstrip_blocks: bool,
}

impl Whitespace {
    pub fn configured(context: &Context) -> Self {
        let is_sls = context.variables.get("sls").is_some_and(Value::is_truthy);
        let mut whitespace = Self::default();
        if let Some(options) = context.opts.get(if is_sls { "jinja_sls_env" } else { "jinja_env" })
        {
            whitespace.apply(options);
        }
        let is_on = |option| context.opts.get(option).is_some_and(Value::is_truthy);
        whitespace.trim_blocks |= is_on("jinja_trim_blocks");
        whitespace.lstrip_blocks |= is_on("jinja_lstrip_blocks");
        whitespace
    }

    /// Applies a header such as `#jinja2: {"trim_blocks": true}`, which may follow a `#!` line.
    /// Gives the rest of the template, and the number of its first line.
    pub fn read_header<'a>(&mut self, source: &'a str) -> (u32, &'a str) {
        let (line, rest) = match source.split_once('\n') {
            Some((first, rest)) if crate::pipeline::shebang(first).is_some() => (2, rest),
            _ => (1, source),
        };
        if let Some((json, body)) =
            rest.strip_prefix("#jinja2:").and_then(|rest| rest.split_once('\n'))
            && let Ok(options @ Value::Map(_)) = serde_json::from_str(json)
        {
            self.apply(&options);
            return (line + 1, body);
        }
        (1, source)
    }

    fn apply(&mut self, options: &Value) {
        self.trim_blocks = options.get("trim_blocks").map_or(self.trim_blocks, Value::is_truthy);
        self.lstrip_blocks =
            options.get("lstrip_blocks").map_or(self.lstrip_blocks, Value::is_truthy);
    }
}

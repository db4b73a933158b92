//! From templates to configuration, in which a value must not become a line of its own.

use brine_sdk::calls::Call;
use brine_sdk::fileserver::Source;
use brine_sdk::{Context, Map, Result, Value, bail, grains, pillar};

pub struct Templates<'a> {
    pub saltenv: &'a str,
    pub variables: Map,
}

pub fn fetch(url: &str, saltenv: &str) -> Result<String> {
    let bytes = Source::parse(url, saltenv)?.read()?;
    String::from_utf8(bytes).ok().with_context(|| format!("{url} is not UTF-8 text"))
}

impl Templates<'_> {
    pub fn render_text(&self, text: &str) -> Result<String> {
        self.render(text, self.saltenv, None)
    }

    pub fn render_files(&self, urls: &[Value]) -> Result<String> {
        let render = |url: &Value| {
            let url = url.to_string();
            let Source { environment, path } = Source::parse(&url, self.saltenv)?;
            let text = self.render(&fetch(&url, environment)?, environment, Some(path))?;
            Ok(if text.ends_with('\n') { text } else { text + "\n" })
        };
        urls.iter().map(render).collect()
    }

    fn render(&self, text: &str, saltenv: &str, name: Option<&str>) -> Result<String> {
        let call = Call::new("template.render").arg(text.trim_start_matches('\u{feff}'));
        let rendered: String = call.arg(self.variables.clone()).arg(saltenv).arg(name).run()?;
        // In XML, for NETCONF, a line break ends nothing.
        if !rendered.trim_start().starts_with('<') {
            let lowercase = rendered.to_lowercase();
            check(&lowercase, "the variable ", &self.variables.clone().into())?;
            check(&lowercase, "pillar ", &pillar::all()?.into())?;
            check(&lowercase, "the grain ", &grains::all()?.into())?;
        }
        Ok(rendered)
    }
}

/// `name` says where `value` is from.
fn check(rendered: &str, name: &str, value: &Value) -> Result<()> {
    let below = |key: &dyn std::fmt::Display| match name.ends_with(' ') {
        true => format!("{name}{key}"),
        false => format!("{name}:{key}"),
    };
    match value {
        Value::Str(text) if splits_a_line(rendered, text) => {
            bail!(
                "{name} holds a line break, which would start a second command; nothing was loaded"
            )
        }
        Value::List(items) => items
            .iter()
            .enumerate()
            .try_for_each(|(place, item)| check(rendered, &below(&place), item)),
        Value::Map(entries) => entries.iter().try_for_each(|(key, value)| {
            check(rendered, &below(&"<a key>"), key)?;
            check(rendered, &below(key), value)
        }),
        _ => Ok(()),
    }
}

/// A value of several lines may stand alone, as a block of configuration or the text of a banner,
/// but not as a part of a command. Filters may have trimmed or indented it, or changed its case.
fn splits_a_line(rendered: &str, value: &str) -> bool {
    if !value.trim_end().contains('\n') {
        return false;
    }
    let value = value.to_lowercase();
    let parts: Vec<_> = value.trim_end().lines().map(str::trim).collect();
    let [first, middle @ .., last] = &parts[..] else { return false };
    let lines: Vec<_> = rendered.lines().map(str::trim).collect();
    lines.windows(parts.len()).any(|shown| {
        let [top, between @ .., bottom] = shown else { return false };
        let is_here = top.ends_with(first) && between == middle && bottom.starts_with(last);
        is_here && shown != parts && !top.starts_with("banner ")
    })
}

#[cfg(test)]
mod tests {
    use super::splits_a_line;

    #[test]
    fn several_lines_may_stand_alone_but_not_inside_a_command() {
        let value = "uplink\r\nusername Eve\n";
        for rendered in ["description uplink\nusername eve", "uplink\n  username eve permit"] {
            assert!(splits_a_line(rendered, value), "{rendered}");
        }
        assert!(splits_a_line("description \nreload", "\nreload"));
        for rendered in
            ["vlan 1\n uplink\n username eve\n", "banner motd ^uplink\nusername eve^", "x"]
        {
            assert!(!splits_a_line(rendered, value), "{rendered}");
        }
        assert!(!splits_a_line("description uplink\nmtu 9000", "uplink\n"));
    }
}

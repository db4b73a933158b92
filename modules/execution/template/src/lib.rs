//! The `template` module. The renderer is large, so it lives here once and other modules call it.

mod minion;
mod tree;

/// Render Jinja on a minion, as `template=jinja` does.
#[brine_sdk::module(requests = [
    "grains:*",
    "pillar:*",
    "config:*",
    "fileserver:*",
    "minion:modules",
    "call:*",
])]
mod template {
    use std::fmt::Write;

    use brine_render::sls;
    use brine_sdk::{Map, Result, map};

    use crate::minion::{Facts, Minion};
    use crate::tree;

    /// Render text with grains, pillar, opts, salt[...] and the variables in `context`.
    /// Includes come from salt://, where `name` is the text's own path.
    ///
    ///     brine '*' template.render '{{ grains.id }} listens on {{ port }}' '{port: 80}'
    #[function(sensitive)]
    pub fn render(
        text: &str,
        #[sensitive] context: Option<Map>,
        saltenv: Option<String>,
        name: Option<&str>,
    ) -> Result<String> {
        let facts = Facts::gather(Map::new())?;
        let environment = saltenv.unwrap_or_else(|| facts.environment());
        let mut variables = match name {
            Some(path) => sls::variables(&environment, "", path),
            None => map! { "saltenv" => &environment },
        };
        variables.extend(context.unwrap_or_default());
        let (context, mut minion) = (facts.context(variables), Minion::new(&facts, &environment));
        Ok(brine_render::render(name.unwrap_or("<text>"), text, &context, &mut minion)?.into_text())
    }

    /// Render the first of `paths` that exists as an SLS file, for the state module. Return its
    /// path, its data, the text that this was read from, and the place of each line; or None.
    #[function(sensitive, name = "sls")]
    pub fn render_sls(
        paths: Vec<String>,
        saltenv: &str,
        sls: &str,
        opts: Option<Map>,
    ) -> Result<Option<Map>> {
        let found =
            paths.iter().find_map(|path| Some((path, tree::read(saltenv, path).transpose()?)));
        let Some((path, source)) = found else { return Ok(None) };
        let facts = Facts::gather(opts.unwrap_or_default())?;
        let context = facts.context(sls::variables(saltenv, sls, path));
        let document =
            brine_render::render_data(path, &source?, &context, &mut Minion::new(&facts, saltenv))?;
        let (text, mut places) = (document.text().to_owned(), String::new());
        for line in 1..=text.lines().count() {
            writeln!(places, "{}", document.origin(line))?;
        }
        Ok(Some(
            map! { "path" => path, "data" => document.data, "text" => text, "places" => places },
        ))
    }
}

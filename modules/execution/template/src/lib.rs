//! The `template` module. The renderer is large, so it lives here once and other modules call it.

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
    use brine_render::{Context, sls};
    use brine_sdk::fileserver::DEFAULT_ENVIRONMENT;
    use brine_sdk::{Map, Result, Value, config, grains, map, pillar};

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
        let opts = Value::from(config::all()?);
        let own = || opts.get("saltenv")?.as_str().map(str::to_owned);
        let environment = saltenv.or_else(own).unwrap_or(DEFAULT_ENVIRONMENT.to_owned());
        let mut variables = match name {
            Some(path) => sls::variables(&environment, "", path),
            None => map! { "saltenv" => &environment },
        };
        variables.extend(context.unwrap_or_default());
        let (grains, pillar) = (grains::all()?.into(), pillar::all()?.into());
        let context = Context { grains: &grains, pillar: &pillar, opts: &opts, variables };
        let mut minion = crate::Minion { environment };
        Ok(brine_render::render(name.unwrap_or("<text>"), text, &context, &mut minion)?.into_text())
    }
}

use brine_sdk::calls::Call;
use brine_sdk::fileserver::Source;
use brine_sdk::{ErrorKind, Map, Value, minion};
use serde::Deserialize;

/// A template may build a command line from data, so as in Salt no shell reads it unless asked.
const SHELL_ON_REQUEST: [&str; 6] =
    ["cmd.run", "cmd.run_all", "cmd.run_bg", "cmd.run_stdout", "cmd.run_stderr", "cmd.retcode"];

struct Minion {
    environment: String,
}

/// As much of one as tells which functions there are.
#[derive(Deserialize)]
struct Manifest {
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
}

impl brine_render::Host for Minion {
    fn template(&mut self, path: &str) -> Result<Option<String>, String> {
        let environment = &self.environment;
        match (Source { environment, path }).read().map(String::from_utf8) {
            Ok(Ok(text)) => Ok(Some(text)),
            Ok(Err(_)) => Err(format!("{path} is not UTF-8 text")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.to_string()),
        }
    }

    fn has_function(&self, function: &str) -> bool {
        let (module, name) = function.split_once('.').unwrap_or_default();
        let manifest = minion::manifest::<Manifest>(module);
        manifest.is_ok_and(|manifest| manifest.functions.iter().any(|found| found.name == name))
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
        let function = function.to_owned();
        let reply = Call { function, positional, keywords }.reply();
        reply.map(|reply| reply.value).map_err(|error| error.to_string())
    }
}

//! Rendering a state's text and sources.

use brine_common::arguments::items;
use brine_files::source::{Request, Source};
use brine_sdk::calls::Call;
use brine_sdk::state::Run;
use brine_sdk::{Map, Result, Value, bail, ensure, map};

/// The arguments `template`, `defaults` and `context`.
pub struct Template<'a> {
    run: &'a Run,
    variables: Map,
}

impl<'a> Template<'a> {
    /// `None` if the text is to stay as it is.
    pub fn new(
        engine: Option<&str>,
        defaults: Option<Map>,
        context: Option<Map>,
        run: &'a Run,
    ) -> Result<Option<Self>> {
        let mut variables = map! { "sls" => &run.sls };
        variables.extend(defaults.unwrap_or_default());
        brine_sdk::value::merge::recurse(&mut variables, context.unwrap_or_default(), false);
        match engine {
            None | Some("" | "None" | "False") => Ok(None),
            Some("jinja") => Ok(Some(Self { run, variables })),
            Some(other) => bail!("Specified template format {other} is not supported; use jinja"),
        }
    }

    /// `about` holds variables that describe the file, which the user's own override.
    pub fn render_source(&self, source: &Source, mut about: Map) -> Result<String> {
        about.extend(map! { "source" => source.shown() });
        let (name, saltenv) = match source.served() {
            Some(file) => (file.path.to_owned(), file.environment.to_owned()),
            None => (source.file_name(), self.run.saltenv.clone()),
        };
        self.call(&source.text()?, about).arg(saltenv).arg(name).run()
    }

    pub fn render(&self, text: &str) -> Result<String> {
        self.call(text, Map::new()).arg(&self.run.saltenv).run()
    }

    fn call(&self, text: &str, mut variables: Map) -> Call {
        variables.extend(self.variables.clone());
        Call::new("template.render").arg(text).arg(variables)
    }
}

/// The arguments with which `append` and `blockreplace` name files to take their text from.
pub struct Snippets<'a> {
    pub source: &'a Value,
    pub source_hash: Option<&'a str>,
    pub sources: &'a Value,
    pub source_hashes: &'a Value,
}

impl Snippets<'_> {
    pub fn read(&self, template: Option<&Template>, run: &Run) -> Result<Vec<String>> {
        let is_both = self.source.is_truthy() && self.sources.is_truthy();
        ensure!(!is_both, "source and sources are mutually exclusive");
        let one = self.source.is_truthy().then_some((self.source, self.source_hash));
        let hash = |index| items(self.source_hashes).get(index).and_then(Value::as_str);
        let several = items(self.sources).iter().enumerate().map(|(index, it)| (it, hash(index)));
        let read = |(source, hash): (&Value, Option<&str>)| {
            let request = Request::unverified(source, &run.saltenv);
            let source = Request { hash, skip_verify: hash.is_none(), ..request }.find("")?;
            let text = template
                .map_or_else(|| source.text(), |it| it.render_source(&source, Map::new()))?;
            Ok(text.trim_start_matches('\u{feff}').to_owned())
        };
        one.into_iter().chain(several).map(read).collect()
    }
}

//! Changing a device. A job holds its device, so nothing comes between load, diff and commit.

use brine_sdk::{Context, Error, Map, Result, Value, bail, ensure, function, map, set_retcode};

use crate::template::{self, Templates};
use crate::{answer, driver};

/// Salt's, for what Brine lacks. As variables of a template they would be ignored in silence.
const UNSUPPORTED: [&str; 6] =
    ["commit_in", "commit_at", "revert_in", "revert_at", "template_hash", "template_hash_name"];

/// Load configuration from salt:// or `text`, and commit it if it changes anything.
/// test=True only returns the diff; commit=False leaves it for net.commit.
///
///     brine '*' net.load_config text='ntp server 192.0.2.1' test=True
#[function]
pub fn load_config(
    filename: Option<&str>,
    text: Option<&str>,
    #[default(false)] test: bool,
    #[default(true)] commit: bool,
    #[default(false)] debug: bool,
    #[default(false)] replace: bool,
    #[default("base")] saltenv: &str,
) -> Map {
    let text = match (filename, text) {
        (Some(url), None) => template::fetch(url, saltenv),
        (None, Some(text)) => Ok(text.to_owned()),
        _ => Err(Error::msg("give either filename or text")),
    };
    Load { test, commit, debug, replace }.report(text)
}

/// Render Jinja templates into configuration, and load that as net.load_config does.
/// They see grains, pillar and any further keywords.
///
///     brine '*' net.load_template salt://ntp.j2 servers='[192.0.2.1]' test=True
#[function]
pub fn load_template(
    template_name: Option<Value>,
    template_source: Option<&str>,
    #[sensitive] context: Option<Map>,
    #[sensitive] defaults: Option<Map>,
    #[default("jinja")] template_engine: &str,
    #[default("base")] saltenv: &str,
    #[default(false)] _skip_verify: bool,
    #[default(false)] test: bool,
    #[default(true)] commit: bool,
    #[default(false)] debug: bool,
    #[default(false)] replace: bool,
    #[sensitive]
    #[keywords]
    template_vars: Map,
) -> Map {
    let render = || {
        ensure!(
            template_engine == "jinja",
            "the template engine must be jinja, not '{template_engine}'"
        );
        let is_given = |name: &&str| template_vars.get(*name).is_some_and(|value| !value.is_null());
        if let Some(name) = UNSUPPORTED.into_iter().find(is_given) {
            bail!("Brine does not support Salt's {name}");
        }
        let variables = [defaults, context, Some(template_vars)].into_iter().flatten().flatten();
        let templates = Templates { saltenv, variables: variables.collect() };
        match (template_source, template_name) {
            (Some(text), _) => templates.render_text(text),
            (None, Some(Value::List(urls))) => templates.render_files(&urls),
            (None, Some(url)) => templates.render_files(&[url]),
            (None, None) => bail!("give either template_name or template_source"),
        }
    };
    Load { test, commit, debug, replace }.report(render())
}

/// Return what the loaded configuration would change.
#[function(read_only)]
pub fn compare_config() -> Map {
    answer(driver("compare").run())
}

/// Report whether the loaded configuration would change anything, and if not, why.
#[function(read_only)]
pub fn config_changed() -> (bool, String) {
    match driver("compare").run::<String>() {
        Ok(diff) if diff.is_empty() => {
            (false, "Configuration was not changed on the device.".into())
        }
        Ok(_) => (true, String::new()),
        Err(error) => (false, error.to_string()),
    }
}

/// Commit what was loaded with commit=False.
#[function]
pub fn commit() -> Map {
    answer(driver("commit").run().map(|_: Value| Value::Null))
}

/// Drop what was loaded with commit=False.
#[function]
pub fn discard_config() -> Map {
    answer(driver("discard").run())
}

/// Return to the configuration before the last commit.
#[function]
pub fn rollback() -> Map {
    answer(driver("rollback").run())
}

struct Load {
    test: bool,
    commit: bool,
    debug: bool,
    replace: bool,
}

impl Load {
    fn report(&self, text: Result<String>) -> Map {
        let loaded = text.clone().ok().filter(|_| self.debug).unwrap_or_default();
        let (result, (diff, comment)) = match text.and_then(|text| self.run(&text)) {
            Ok((diff, comment)) => (true, (diff, comment.to_owned())),
            Err(error) => (false, (String::new(), error.to_string())),
        };
        set_retcode(i32::from(!result));
        map! {
            "result" => result,
            "comment" => comment,
            "already_configured" => result && diff.is_empty(),
            "diff" => diff,
            "loaded_config" => loaded,
        }
    }

    /// Returns the diff and a comment.
    fn run(&self, text: &str) -> Result<(String, &'static str)> {
        let text = text.trim_start_matches('\u{feff}');
        ensure!(
            !self.replace || !text.trim().is_empty(),
            "replace=True with no configuration would erase the device's"
        );
        driver("load").arg(text).arg(self.replace).run::<Value>()?;
        let discard = || driver("discard").run::<Value>();
        let diff: String = driver("compare").run().inspect_err(|_| drop(discard()))?;
        if self.test {
            return discard().map(|_| (diff, "Configuration discarded."));
        }
        if !self.commit {
            let kept = driver("keep").run::<Value>().inspect_err(|_| drop(discard()));
            kept.context("commit=False cannot work here, so the configuration was discarded")?;
            return Ok((
                diff,
                "Loaded, not committed. It lasts while a proxy keeps its session with the device.",
            ));
        }
        let diff = match diff.is_empty() {
            true => discard().map(|_| diff)?,
            false => driver("commit").run::<Option<String>>()?.unwrap_or(diff),
        };
        let comment = if diff.is_empty() { "Already configured." } else { "" };
        Ok((diff, comment))
    }
}

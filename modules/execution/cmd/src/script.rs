//! Running a script, which lies in a private file for as long as it runs.

use std::io::Read;

use brine_common::arguments::texts;
use brine_common::command_line::split;
use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes};
use brine_sdk::{Map, Result, Value, ensure, function, log, random};

use crate::options::{Launch, Options};
use crate::outcome::Outcome;

/// As much of a `#!` line as Linux reads.
const MAX_SHEBANG_BYTES: u64 = 256;

with_options! {
    /// Fetch a script from salt://, http(s):// or a path, run it, and return its pid, retcode, stdout
    /// and stderr.
    ///
    ///     brine '*' cmd.script salt://scripts/rotate.sh 'web "last week"'
    #[function]
    pub fn script(
        source: &str, args: Option<String>, cwd: Option<String>, #[sensitive] stdin: Option<String>
    ) -> Result<Map>, |options| {
        Ok(run_script(source, args, cwd, stdin, &options)?.into_map())
    }
}

with_options! {
    /// Fetch a script, render it as Jinja, run it, and return its exit status.
    #[function]
    pub fn script_retcode(
        source: &str, args: Option<String>, cwd: Option<String>, #[sensitive] stdin: Option<String>
    ) -> Result<Option<i32>>, |options| {
        options.template.get_or_insert_with(|| "jinja".to_owned());
        Ok(run_script(source, args, cwd, stdin, &options)?.retcode)
    }
}

with_options! {
    /// Give source code to an interpreter, and return its stdout.
    ///
    ///     brine '*' cmd.exec_code python3 'print(2 ** 10)'
    #[function]
    pub fn exec_code(
        lang: &str, code: &str, cwd: Option<String>, args: Option<Value>,
        #[sensitive] stdin: Option<String>
    ) -> Result<String>, |options| {
        Ok(run_code(lang, code, cwd, args, stdin, &options)?.stdout)
    }
}

with_options! {
    /// Give source code to an interpreter, and return its pid, retcode, stdout and stderr.
    #[function]
    pub fn exec_code_all(
        lang: &str, code: &str, cwd: Option<String>, args: Option<Value>,
        #[sensitive] stdin: Option<String>
    ) -> Result<Map>, |options| {
        Ok(run_code(lang, code, cwd, args, stdin, &options)?.into_map())
    }
}

fn run_script(
    source: &str,
    args: Option<String>,
    cwd: Option<String>,
    stdin: Option<String>,
    options: &Options,
) -> Result<Outcome> {
    let arguments = split(&args.unwrap_or_default())?;
    let file = Scratch::new(extension(source), "", options)?;
    let fetch = match options.engine() {
        Some(engine) => Call::new("cp.get_template")
            .keyword("template", engine)
            .keyword("context", options.context.clone()),
        None => Call::new("cp.get_url"),
    };
    let fetch = fetch.arg(source).arg(&file.path);
    fetch.keyword("saltenv", options.saltenv.clone()).run::<String>()?;

    let mut words = interpreter(&file.path)?.unwrap_or_else(|| vec![options.shell()]);
    words.push(file.path.clone());
    words.extend(arguments);
    // A URL may hold a password.
    options.run(Launch { label: "script", words, cwd, stdin })
}

fn run_code(
    lang: &str,
    code: &str,
    cwd: Option<String>,
    args: Option<Value>,
    stdin: Option<String>,
    options: &Options,
) -> Result<Outcome> {
    let file = Scratch::new("", &options.render(code)?, options)?;
    let mut words = vec![lang.to_owned(), file.path.clone()];
    words.extend(texts(&args.unwrap_or_default()));
    options.run(Launch { label: lang, words, cwd, stdin })
}

/// The words that go before the script's path, if it says. Reading `#!` here lets /tmp be mounted
/// noexec.
fn interpreter(path: &str) -> Result<Option<Vec<String>>> {
    let mut start = Vec::new();
    files::open(path)?.take(MAX_SHEBANG_BYTES).read_to_end(&mut start)?;
    if start.starts_with(b"\x7fELF") {
        return Ok(Some(Vec::new()));
    }
    let start = String::from_utf8_lossy(&start);
    let first_line = start.lines().next().unwrap_or_default();
    let line = first_line.trim_start_matches('\u{feff}').strip_prefix("#!");
    Ok(line.map(|line| line.trim().splitn(2, [' ', '\t']).map(|word| word.trim().into()).collect()))
}

/// With its dot. Some interpreters go by it.
fn extension(source: &str) -> &str {
    let path = source.split('?').next().unwrap_or_default();
    let is_plain =
        |ending: &&str| ending.len() <= 8 && ending[1..].chars().all(char::is_alphanumeric);
    path.rfind('.').map(|dot| &path[dot..]).filter(is_plain).unwrap_or_default()
}

/// A file that only the user who runs it can read, and that is removed afterwards.
struct Scratch {
    path: String,
}

impl Scratch {
    fn new(extension: &str, content: &str, options: &Options) -> Result<Self> {
        ensure!(!options.bg, "a script cannot run in the background; use cmd.run_bg");
        let [high, low] = [(); 2].map(|()| random::up_to(u64::MAX));
        let path = format!("/tmp/brine-script-{high:016x}{low:016x}{extension}");
        let attributes = Attributes { user: options.runas.clone(), ..Attributes::with_mode(0o700) };
        files::write_with(&path, content, &attributes)?;
        Ok(Self { path })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = files::remove(&self.path) {
            log::debug(format!("cannot remove a script: {error}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use brine_sdk::testing::Host;

    use super::*;

    #[test]
    fn a_long_first_line_is_cut_where_linux_cuts_it() {
        let script = format!("#!/bin/sh {}\n", "x".repeat(1000));
        let _host = Host::new(&crate::cmd::MODULE).file("/tmp/script", script);
        let words = interpreter("/tmp/script").unwrap().unwrap();
        assert_eq!(words, ["/bin/sh", &"x".repeat(256 - "#!/bin/sh ".len())]);
    }
}

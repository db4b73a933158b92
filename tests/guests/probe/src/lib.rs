//! The `probe` module. It requests everything, so a test decides by its grants what it may do.

/// Tries every capability and every limit.
#[brine_sdk::module(requests = [
    "write:/", "run:*", "net:*", "grains:*", "pillar:*", "config:*", "fileserver:*", "call:*",
    "minion:jobs", "minion:kill", "minion:refresh", "minion:set-grains", "minion:modules",
])]
mod probe {
    use std::hint::black_box;
    use std::io::Write;
    use std::time::Duration;

    use brine_sdk::files::Attributes;
    use brine_sdk::fileserver::Source;
    use brine_sdk::{Map, Result, Value, bail, map};
    use brine_sdk::{calls, files, fileserver, http, minion, process, sockets, time};

    /// Return the value, and end with the return code.
    pub fn echo(value: Value, #[default(0)] retcode: i32) -> Value {
        brine_sdk::set_retcode(retcode);
        value
    }

    /// Be a beacon that reports how often it has been polled.
    pub fn beacon(config: Map, memory: Option<u32>) -> Map {
        let polls = memory.unwrap_or(0) + 1;
        let event = map! { "tag" => "polled", "polls" => polls, "config" => config };
        map! { "events" => vec![event], "memory" => polls }
    }

    /// Fail with the message.
    pub fn fail(message: &str) -> Result<()> {
        bail!("{message}")
    }

    /// Return the password, reversed. Both are sensitive.
    #[function(sensitive)]
    pub fn secret(#[sensitive] password: String) -> String {
        password.chars().rev().collect()
    }

    /// Loop for ever.
    pub fn spin() {
        while black_box(true) {}
    }

    /// Overflow the stack.
    pub fn overflow() -> u64 {
        // Through a pointer, and with work left afterwards, so that this stays a recursion.
        black_box(overflow as fn() -> u64)() + 1
    }

    /// Take this much memory.
    pub fn hog(#[default(3072)] megabytes: usize) -> usize {
        let blocks = (0..megabytes).map(|_| Vec::<u8>::with_capacity(1 << 20));
        black_box(blocks.collect::<Vec<_>>()).len()
    }

    /// Panic with the message.
    pub fn panic(#[default("on purpose")] message: &str) {
        panic!("{message}")
    }

    /// Return a text of this many bytes.
    pub fn flood(bytes: usize) -> String {
        "x".repeat(bytes)
    }

    /// Wait.
    pub fn sleep(seconds: f64) {
        time::sleep(Duration::from_secs_f64(seconds));
    }

    /// Log the line this many times.
    pub fn log(line: &str, #[default(1)] times: u32) {
        (0..times).for_each(|_| brine_sdk::log::warning(line));
    }

    /// Return the time, and a random number.
    pub fn ambient() -> (u64, u64) {
        (time::now().as_secs(), brine_sdk::random::up_to(u64::MAX))
    }

    /// Return a file's text.
    pub fn read(path: &str) -> Result<String> {
        files::read_to_string(path)
    }

    /// Return the kind of error that reading a file gives, to show that a module can handle it.
    pub fn try_read(path: &str) -> Option<String> {
        (files::read(path).err()).map(|error| format!("{:?}", error.kind()))
    }

    /// Replace a file.
    pub fn write(path: &str, text: &str, mode: Option<u32>, user: Option<String>) -> Result<()> {
        let group = None;
        files::write_with(path, text, &Attributes { mode, user, group })
    }

    /// Start to replace a file, and do not commit.
    pub fn abandon(path: &str) -> Result<()> {
        Ok(files::replace(path, &Attributes::default())?.write_all(b"half")?)
    }

    /// Append to a file.
    pub fn append(path: &str, text: &str) -> Result<()> {
        let mut writer = files::append(path)?;
        writer.write_all(text.as_bytes())?;
        writer.commit()
    }

    /// Hold a file open this many times.
    pub fn hold(path: &str, times: u32) -> Result<usize> {
        let readers: Result<Vec<_>> = (0..times).map(|_| files::open(path)).collect();
        Ok(readers?.len())
    }

    /// Describe a file, or a link itself.
    pub fn stat(path: &str) -> Result<Map> {
        let file = files::link_metadata(path)?;
        let kind = format!("{:?}", file.kind);
        Ok(map! { "kind" => kind, "mode" => file.mode, "modified" => file.modified })
    }

    /// Return the names in a folder.
    pub fn list(path: &str) -> Result<Vec<String>> {
        Ok(files::list(path)?.into_iter().map(|it| it.name).collect())
    }

    /// Make a folder.
    pub fn mkdir(path: &str) -> Result<()> {
        files::create_dir(path, &Attributes::with_mode(0o770))
    }

    /// Remove a file, or a folder and all in it.
    pub fn remove(path: &str) -> Result<()> {
        files::remove_all(path)
    }

    /// Move `from` to `path`.
    pub fn rename(from: &str, path: &str) -> Result<()> {
        files::rename(from, path)
    }

    /// Make a link to `from` at `path`.
    pub fn symlink(from: &str, path: &str) -> Result<()> {
        files::symlink(from, path)
    }

    /// Make a hard link to `from` at `path`.
    pub fn hard_link(from: &str, path: &str) -> Result<()> {
        files::hard_link(from, path)
    }

    /// Return a link's target.
    pub fn read_link(path: &str) -> Result<String> {
        files::read_link(path)
    }

    /// Set a file's mode to 600.
    pub fn chmod(path: &str) -> Result<()> {
        files::set_attributes(path, &Attributes::with_mode(0o600))
    }

    /// Set a file's times to 1000.5 seconds after 1970 began.
    pub fn touch(path: &str) -> Result<()> {
        files::set_times(path, 1000.5, 1000.5)
    }

    /// Return the block size of a file's file system.
    pub fn block_size(path: &str) -> Result<u64> {
        Ok(files::disk_usage(path)?.block_size)
    }

    /// Return a file's SHA-256.
    pub fn sha256(path: &str) -> Result<Value> {
        files::sha256(path).map(Value::Bytes)
    }

    /// Run a program, and return its output.
    pub fn run(program: &str, #[variadic] args: Vec<String>) -> Result<String> {
        let output = process::run(program, args)?.check()?;
        Ok(output.stdout_text().into_owned())
    }

    /// Run a shell script with the options that `command` reads, and return all that is known.
    pub fn shell(script: &str, #[keywords] options: Map) -> Result<Map> {
        let output = command(script, &options).run()?;
        Ok(map! {
            "status" => output.status,
            "timed_out" => output.timed_out,
            "stdout" => output.stdout_text().into_owned(),
            "stderr" => output.stderr_text().into_owned(),
        })
    }

    /// Start a shell script that outlives the call, and return its pid.
    pub fn spawn(script: &str, #[keywords] options: Map) -> Result<u32> {
        command(script, &options).spawn()
    }

    /// Find a program.
    pub fn which(name: &str) -> Option<String> {
        process::which(name)
    }

    /// Return the text at a URL.
    pub fn get(url: &str) -> Result<String> {
        http::get(url)?.text()
    }

    /// Post a text with two credentials, and return the answer.
    pub fn post(url: &str, trust: Option<&str>, timeout_ms: Option<u64>) -> Result<String> {
        let mut request = http::Request::new("POST", url)
            .header("Authorization", "Bearer first-secret")
            .header("X-Api-Key", "second-secret")
            .body("the body");
        if let Some(certificates) = trust {
            request = request.trust(certificates);
        }
        if let Some(timeout) = timeout_ms {
            request = request.timeout(Duration::from_millis(timeout));
        }
        request.send()?.text()
    }

    /// Send a text over `tcp` or `udp`, and return the answer.
    pub fn exchange(
        protocol: &str,
        host: &str,
        port: u16,
        #[default(30000)] timeout_ms: u64,
    ) -> Result<String> {
        let connect = match protocol {
            "udp" => sockets::udp,
            _ => sockets::tcp,
        };
        let mut connection = connect(host, port, Duration::from_millis(timeout_ms))?;
        connection.send(b"hello")?;
        Ok(String::from_utf8(connection.receive(1024)?)?)
    }

    /// Return a value of the pillar.
    pub fn pillar(key: &str) -> Result<Option<Value>> {
        brine_sdk::pillar::get(key)
    }

    /// Return a grain.
    pub fn grain(key: &str) -> Result<Option<Value>> {
        brine_sdk::grains::get(key)
    }

    /// Return an option of the minion.
    pub fn config(key: &str) -> Result<Option<Value>> {
        brine_sdk::config::get(key)
    }

    /// Call another module's function.
    pub fn call(function: &str, #[variadic] args: Vec<Value>) -> Result<Value> {
        let mut call = calls::Call::new(function);
        call.positional = args;
        let reply = call.reply()?;
        Ok(echo(reply.value, reply.retcode))
    }

    /// Call this function through the host, without end.
    pub fn recurse() -> Result<Value> {
        call("probe.recurse", Vec::new())
    }

    /// Use the fileserver: `read`, `describe`, `cache` or `list`.
    pub fn served(action: &str, path: &str) -> Result<Value> {
        let environment = fileserver::DEFAULT_ENVIRONMENT;
        let source = Source { environment, path };
        Ok(match action {
            "read" => String::from_utf8(source.read()?)?.into(),
            "describe" => source.describe()?.size.into(),
            "cache" => source.cache()?.into(),
            _ => fileserver::list(environment, path)?.files.into(),
        })
    }

    /// Use one of the minion's services.
    pub fn service(name: &str) -> Result<Value> {
        Ok(match name {
            "jobs" => minion::jobs()?.into_iter().map(|job| job.jid).collect(),
            "kill" => minion::kill("1")?.into(),
            "refresh" => minion::refresh(minion::Stale::Pillar).map(|()| true)?.into(),
            "set-grains" => minion::set_grain("probed", &1.into()).map(|()| true)?.into(),
            "modules" => minion::modules()?.into(),
            _ => minion::manifest::<Map>("probe")?["name"].clone(),
        })
    }

    /// Read a file through WASI.
    pub fn std_read(path: &str) -> Result<String> {
        Ok(std::fs::read_to_string(path)?)
    }

    /// Write a file through WASI.
    pub fn std_write(path: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(path, text)?)
    }

    /// Return the environment's names and the arguments that WASI gives.
    pub fn std_environment() -> Vec<String> {
        let names = std::env::vars().map(|(name, _)| name);
        names.chain(std::env::args()).collect()
    }

    /// Connect to a port on loopback through WASI.
    pub fn std_connect(port: u16) -> Result<()> {
        Ok(std::net::TcpStream::connect(("127.0.0.1", port)).map(drop)?)
    }

    /// Write much to stderr, ending in the text, and abort.
    pub fn std_abort(text: &str) {
        eprintln!("{}{text}", "noise ".repeat(10_000));
        std::process::abort()
    }

    fn command(script: &str, options: &Map) -> process::Command {
        let command = process::Command::new("sh").args(["-c", script]);
        options.iter().fold(command, |command, (name, value)| {
            let (text, number) = (value.to_string(), value.as_i64().unwrap_or_default());
            match name.to_string().as_str() {
                "cwd" => command.current_dir(text),
                "group" => command.group(text),
                "inherit" => command.inherit_env(true),
                "merge" => command.merge_output(true),
                "stdin" => command.stdin(text),
                "timeout_ms" => command.timeout(Duration::from_millis(number as u64)),
                "umask" => command.umask(number as u32),
                "user" => command.user(text),
                variable => command.env(variable, text),
            }
        })
    }
}

//! Builds the probe, and calls it under a test's rules.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use brine_manifest::{Limits, Manifest, ParameterStyle, Rule};
use brine_registry::{Component, Revocations, SigningKey, Trust, VerifiedModule};
use brine_toolchain::{Build, Target};
use brine_value::{Map, Value, map};
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use tempfile::TempDir;

use crate::*;

const COMPILER_VARIABLE: &str = "BRINE_TEST_IS_COMPILER";

/// Lets this test program be the compiling child, before the test runner prints anything.
// SAFETY: the section holds pointers to C functions, and this one needs nothing that `main` sets up.
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn compile_if_asked() {
        if env::var_os(COMPILER_VARIABLE).is_some() {
            let outcome = compile_stdin_to_stdout().inspect_err(|error| eprintln!("{error}"));
            process::exit(outcome.is_err().into());
        }
    }
    compile_if_asked
};

pub static PROBE: LazyLock<VerifiedModule> = LazyLock::new(|| build(Target::Bare));
pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(settings()).unwrap());
static LOADED: LazyLock<Module> = LazyLock::new(|| load(&PROBE));
static LOADED_WASI: LazyLock<Module> = LazyLock::new(|| load(&build(Target::Wasi)));

/// The cache outlives a run, since compiling the probe takes longer than all the tests.
pub fn settings() -> Settings {
    let program = env::current_exe().unwrap();
    let variable = format!("{COMPILER_VARIABLE}=1");
    Settings {
        cache_dir: target_dir().join("engine-test-cache"),
        cache_limit_bytes: 64 << 20,
        compiler: vec!["env".into(), variable.into(), program.into()],
    }
}

pub fn verified(bytes: Vec<u8>) -> VerifiedModule {
    let component = Component::inspect(bytes.clone()).unwrap();
    let (name, digest) = (&component.manifest().name, component.digest());
    let key = SigningKey::from_seed([7; 32]).unwrap();
    let (trust, signatures) = (Trust::only(key.public()), [key.sign(digest)]);
    (trust.verify(name, digest, &signatures, &Revocations::default(), bytes)).unwrap()
}

fn target_dir() -> PathBuf {
    let program = env::current_exe().unwrap();
    program.ancestors().nth(3).unwrap().to_owned()
}

fn build(target: Target) -> VerifiedModule {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target_dir = target_dir().join("modules");
    let mut build = Build::new(&root, &target_dir);
    build.target = target;
    verified(build.run(&["brine-probe"]).unwrap().remove(0).1)
}

fn load(module: &VerifiedModule) -> Module {
    // On another thread, since the test's own is inside a runtime.
    let load = || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        (runtime.enable_all().build().unwrap()).block_on(ENGINE.load(module))
    };
    thread::scope(|scope| scope.spawn(load).join().unwrap().unwrap())
}

/// The probe with some rules, and a scratch folder that `@` stands for in rules and arguments.
#[derive(Clone)]
pub struct Probe {
    pub module: Module,
    pub granted: Vec<Rule>,
    pub cap: Option<Vec<Rule>>,
    pub limits: Limits,
    pub host: Arc<FakeHost>,
    scratch: Arc<TempDir>,
}

impl Probe {
    pub fn granted(rules: &[&str]) -> Self {
        let temporary = env::temp_dir().canonicalize().unwrap();
        let mut probe = Self {
            module: LOADED.clone(),
            granted: Vec::new(),
            cap: None,
            limits: Limits::default(),
            host: Arc::default(),
            scratch: Arc::new(TempDir::new_in(temporary).unwrap()),
        };
        probe.granted = probe.rules(rules);
        probe
    }

    pub fn on_wasi(mut self) -> Self {
        self.module = LOADED_WASI.clone();
        self
    }

    pub fn requesting(mut self, requests: Vec<Rule>) -> Self {
        let Loaded { manifest, digest, uses_wasi, linked } = &*self.module.0;
        self.module = Module(Arc::new(Loaded {
            manifest: Manifest { requests, ..manifest.clone() },
            digest: *digest,
            uses_wasi: *uses_wasi,
            linked: linked.clone(),
        }));
        self
    }

    pub fn rules(&self, rules: &[&str]) -> Vec<Rule> {
        let parse = |rule: &&str| self.expand(rule).parse().unwrap();
        rules.iter().map(parse).collect()
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("@/", &format!("{}/", self.scratch.path().display()))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.expand(path).into()
    }

    pub fn put(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
    }

    pub fn text_of(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub async fn call(&self, function: &str, arguments: Map) -> Result<Reply, Failure> {
        let call = Call {
            function: function.to_owned(),
            arguments: self.bind(function, arguments),
            granted: self.granted.clone(),
            cap: self.cap.as_deref().map(Arc::from),
            limits: self.limits,
            host: self.host.clone(),
        };
        ENGINE.call(&self.module, call).await
    }

    pub async fn value(&self, function: &str, arguments: Map) -> Value {
        self.call(function, arguments).await.unwrap().value
    }

    pub async fn error(&self, function: &str, arguments: Map) -> String {
        let failure = self.call(function, arguments).await.unwrap_err();
        failure.to_string()
    }

    /// The rule that the call's refusal says to grant.
    pub async fn refused(&self, function: &str, arguments: Map) -> String {
        let message = self.error(function, arguments).await;
        let (_, command) = message.split_once("brine module grant ").expect(&message);
        let words = shlex::split(command.lines().next().unwrap()).unwrap();
        assert_eq!([&words[0], &words[2], &words[3]], ["probe", "--target", "web1"]);
        words[1].replace(&self.expand("@/"), "@/")
    }

    /// Checks that the call is refused for want of `rule`, and makes it again with that rule.
    pub async fn needs(&self, rule: &str, function: &str, arguments: Map) -> Value {
        assert_eq!(self.refused(function, arguments.clone()).await, rule);
        let mut wider = self.clone();
        wider.granted.extend(self.rules(&[rule]));
        wider.value(function, arguments).await
    }

    fn bind(&self, function: &str, mut given: Map) -> Map {
        for value in given.values_mut() {
            if let Value::Str(text) = value {
                *text = self.expand(text);
            }
        }
        let mut bound = Map::new();
        for parameter in &self.module.manifest().function(function).unwrap().parameters {
            let name = parameter.name.as_str();
            let value = given.shift_remove(name).unwrap_or_else(|| match parameter.style {
                ParameterStyle::Variadic => Value::List(Vec::new()),
                ParameterStyle::Keywords => std::mem::take(&mut given).into(),
                _ => parameter.default.clone(),
            });
            bound.insert(name.into(), value);
        }
        assert_eq!(given, Map::new());
        bound
    }
}

/// Waits for something that another thread or process brings about.
pub async fn eventually<T>(mut observe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(observed) = observe() {
            return observed;
        }
        assert!(start.elapsed().as_secs() < 60, "it never happened");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[derive(Default)]
pub struct FakeHost {
    /// What the engine asked for.
    pub asked: Mutex<Vec<String>>,
    pub served_file: Mutex<PathBuf>,
}

type Answer<T> = BoxFuture<'static, Result<T, HostError>>;

impl FakeHost {
    fn answer<T: Send + 'static>(&self, question: String, answer: T) -> Answer<T> {
        self.asked.lock().unwrap().push(question);
        ready(Ok(answer)).boxed()
    }
}

impl Host for FakeHost {
    fn id(&self) -> &str {
        "web1"
    }

    fn facts(&self, scope: Scope) -> Answer<Arc<Value>> {
        let name = match scope {
            Scope::Grains => "grains",
            Scope::Pillar => "pillar",
            Scope::Config => "config",
        };
        let facts = map! { "app" => map! { "port" => 80, "from" => name }, "key" => "hush" };
        self.answer(name.to_owned(), Arc::new(facts.into()))
    }

    /// `probe.read` runs with every grant, `host.stuck` never ends, and the rest echo.
    fn call(&self, function: String, positional: Vec<Value>, _: Map) -> Answer<Reply> {
        let (value, retcode) = (Value::List(positional.clone()), 3);
        let echo = self.answer(function.clone(), Reply { value, retcode });
        let read = async move {
            let path = map! { "path" => positional[0].clone() };
            let reply = Probe::granted(&["read:/"]).call("read", path).await;
            reply.map_err(|failure| HostError::new(ErrorKind::Other, failure))
        };
        match function.as_str() {
            "probe.read" => read.boxed(),
            "host.stuck" => std::future::pending().boxed(),
            _ => echo,
        }
    }

    fn list_files(&self, _: String, prefix: String) -> Answer<Listing> {
        let files = vec!["app/a.conf".to_owned(), "keys/b.pem".to_owned()];
        self.answer(prefix, Listing { files, ..Listing::default() })
    }

    fn describe_file(&self, _: String, path: String) -> Answer<Description> {
        self.answer(path, Description { size: 6, sha256: [0; 32], mode: 0o644 })
    }

    fn cache_file(&self, _: String, path: String) -> Answer<PathBuf> {
        self.answer(path, self.served_file.lock().unwrap().clone())
    }

    fn jobs(&self) -> Vec<Job> {
        vec![Job { jid: "1".to_owned(), ..Job::default() }]
    }

    fn kill(&self, jid: &str) -> bool {
        self.asked.lock().unwrap().push(format!("kill {jid}"));
        true
    }

    fn refresh(&self, what: Stale) -> Answer<()> {
        self.answer(format!("refresh {what:?}"), ())
    }

    fn set_grain(&self, name: String, value: Option<Value>) -> Answer<()> {
        self.answer(format!("set {name} {}", Value::from(value)), ())
    }

    fn modules(&self) -> Vec<String> {
        vec!["probe".to_owned()]
    }

    fn manifest(&self, module: String) -> Answer<Manifest> {
        self.answer(module, PROBE.manifest().clone())
    }
}

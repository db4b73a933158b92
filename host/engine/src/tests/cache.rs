//! The cache of compiled code, mostly with a shell script for a compiler.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use brine_registry::VerifiedModule;

use super::harness::{self, ENGINE, PROBE, Probe, eventually};
use crate::Urgency::{Background, Now};
use crate::{Engine, Error, Settings};

/// Notes its niceness, waits while a file of that name exists, and gives the probe's real code.
const COMPILER: &str = "cat > /dev/null; nice >> @/runs
    for i in $(seq 6000); do [ -e @/hold-$(nice) ] || break; sleep 0.01; done; cat @/code";

struct Bench(Probe);

impl Bench {
    fn new() -> Self {
        let probe = Probe::granted(&[]);
        let code = ENGINE.compiler.cache().path(PROBE.digest());
        fs::copy(code, probe.path("@/code")).unwrap();
        Self(probe)
    }

    fn engine(&self, script: &str, cache_limit_bytes: u64) -> Engine {
        let settings = Settings {
            cache_dir: self.0.path("@/cache"),
            cache_limit_bytes,
            compiler: vec!["sh".into(), "-c".into(), self.0.expand(script).into()],
        };
        Engine::new(settings).unwrap()
    }

    fn runs(&self) -> Vec<String> {
        let runs = fs::read_to_string(self.0.path("@/runs")).unwrap_or_default();
        runs.lines().map(str::to_owned).collect()
    }

    fn files(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.0.path("@/cache")).unwrap();
        files.map(|file| file.unwrap().path()).collect()
    }
}

/// The probe under another digest, by way of one more custom section.
fn variant(number: u8) -> VerifiedModule {
    harness::verified([PROBE.bytes(), &[0, 3, 1, b'x', number]].concat())
}

#[tokio::test]
async fn hosts_that_share_a_cache_compile_a_module_once() {
    let bench = Bench::new();
    let engines = [(); 4].map(|()| bench.engine(COMPILER, u64::MAX));
    assert!(!engines[0].is_compiled(PROBE.digest()));
    for loaded in futures::future::join_all(engines.iter().map(|it| it.load(&PROBE))).await {
        assert_eq!(loaded.unwrap().digest(), PROBE.digest());
    }
    engines[0].compile(&PROBE, Background).await.unwrap();
    assert!(engines[0].is_compiled(PROBE.digest()));
    assert_eq!(bench.runs().len(), 1);
}

#[tokio::test]
async fn background_compiles_are_niced_take_turns_and_never_hold_up_a_job() {
    let bench = Bench::new();
    bench.0.put("@/hold-19", "");
    let (engine, other) = (bench.engine(COMPILER, u64::MAX), variant(1));
    let job = async {
        eventually(|| bench.runs().pop()).await;
        engine.compile(&PROBE, Now).await.unwrap();
        // The first gives way once its module is there, and the second starts.
        eventually(|| (bench.runs().len() == 3).then_some(())).await;
        fs::remove_file(bench.0.path("@/hold-19")).unwrap();
    };
    let (first, second) = (engine.compile(&PROBE, Background), engine.compile(&other, Background));
    let (first, second, ()) = tokio::join!(biased; first, second, job);
    first.and(second).unwrap();
    let niced: Vec<_> = bench.runs().iter().map(|niceness| niceness == "19").collect();
    assert_eq!(niced, [true, false, true]);
    assert_eq!(bench.files().len(), 2);
}

#[tokio::test]
async fn eight_compiles_run_at_once() {
    let bench = Bench::new();
    let script = "cat > /dev/null; echo start >> @/runs
        for i in $(seq 600); do [ -e @/go ] && break; sleep 0.1; done; echo end >> @/runs";
    let engine = bench.engine(script, u64::MAX);
    let modules: Vec<_> = (0..10).map(variant).collect();
    let compiles = futures::future::try_join_all(modules.iter().map(|it| engine.compile(it, Now)));
    let release = async {
        eventually(|| (bench.runs().len() >= 8).then_some(())).await;
        bench.0.put("@/go", "");
    };
    tokio::join!(compiles, release).0.unwrap();
    assert_eq!(bench.runs().iter().position(|line| line == "end"), Some(8));
}

#[tokio::test]
async fn a_damaged_entry_heals() {
    let bench = Bench::new();
    let engine = bench.engine(COMPILER, u64::MAX);
    let (path, good) =
        (engine.compiler.cache().path(PROBE.digest()), fs::read(bench.0.path("@/code")).unwrap());
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for (healed, damaged) in [&flipped[..], &good[..good.len() / 2], &[]].iter().enumerate() {
        fs::write(&path, damaged).unwrap();
        engine.load(&PROBE).await.unwrap();
        assert!(fs::read(&path).unwrap() == good);
        assert_eq!(bench.runs().len(), healed + 1);
    }
    fs::remove_dir_all(bench.0.path("@/cache")).unwrap();
    engine.load(&PROBE).await.unwrap();
}

#[tokio::test]
async fn one_modules_code_cannot_pass_for_anothers() {
    let bench = Bench::new();
    let loaded = bench.engine(COMPILER, u64::MAX).load(&variant(1)).await;
    assert!(matches!(loaded, Err(Error::Damaged(cause)) if cause.contains("checksum")));
}

#[tokio::test]
async fn the_least_recently_used_entry_goes() {
    let bench = Bench::new();
    let engine = bench.engine("printf 0123456789", 25);
    let modules = [1, 2, 3].map(variant);
    for module in &modules[..2] {
        engine.compile(module, Now).await.unwrap();
    }
    bench.0.put("@/cache/left.draft", "");
    for path in bench.files() {
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    engine.compile(&modules[0], Now).await.unwrap();
    // A child that another test is just starting may still share an entry's lock.
    let second = File::open(engine.compiler.cache().path(modules[1].digest())).unwrap();
    second.lock().and_then(|()| second.unlock()).unwrap();
    engine.compile(&modules[2], Now).await.unwrap();
    let kept = modules.each_ref().map(|it| engine.is_compiled(it.digest()));
    assert_eq!(kept, [true, false, true]);
    assert_eq!(bench.files().len(), 2);
}

#[tokio::test]
async fn a_module_larger_than_the_cache_still_loads() {
    let bench = Bench::new();
    let loaded = bench.engine(COMPILER, 0).load(&PROBE).await;
    assert_eq!(loaded.unwrap().manifest(), PROBE.manifest());
}

#[tokio::test]
async fn the_cache_is_private() {
    let bench = Bench::new();
    bench.0.put("@/cache/other", "");
    fs::set_permissions(bench.0.path("@/cache"), Permissions::from_mode(0o777)).unwrap();
    bench.engine(COMPILER, u64::MAX).compile(&PROBE, Now).await.unwrap();
    let mode = |path: &PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&bench.0.path("@/cache")), 0o700);
    let code = bench.files().into_iter().filter(|path| !path.ends_with("other"));
    assert_eq!(code.map(|path| mode(&path)).collect::<Vec<_>>(), [0o600]);
}

#[tokio::test]
async fn a_failed_compile_says_why_and_leaves_nothing() {
    let bench = Bench::new();
    let real = harness::settings().compiler;
    let real = shlex::try_join(real.iter().map(|word| word.to_str().unwrap())).unwrap();
    let cases = [
        (format!("head -c 1000 | {real}"), "the module is not valid"),
        ("echo half; kill -KILL $$".to_owned(), "signal: 9"),
    ];
    for (script, cause) in cases {
        let error = bench.engine(&script, 0).compile(&PROBE, Now).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(bench.files(), [] as [PathBuf; 0]);
    }
}

//! One master, and swarms of 100, 1,000 and 9,000 minions.

use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_model::JobId;
use brine_protocol::link::Request;
use brine_protocol::operator::{ListMinions, Preview};
use brine_protocol::{Outcome, Packed};
use brine_registry::Digest;
use brine_target::{Expression, Kind};
use brine_value::Value;
use futures::future::join_all;
use nix::sys::signal::Signal;

use crate::harness::client::Client;
use crate::harness::guests::GREETER;
use crate::harness::scripted::Scripted;
use crate::harness::{Daemon, Fleet, PATIENCE, kept};
use crate::samples::Samples;
use crate::{plot, usage};

const SIZES: [usize; 3] = [100, 1000, 9000];

/// Each is one process, and a value of the grain `rack`.
const SWARMS: [&str; 2] = ["a", "b"];

const MASTER: &str = "auto_accept: True\nlog_level: warning";

const MODULE_BYTES: usize = 200_000;
const HERD: usize = 1000;

/// Two heartbeats.
const IDLE_TIME: Duration = Duration::from_secs(30);

pub fn run() {
    let sizes = std::env::var("MINIONS")
        .map_or(SIZES.into(), |count| vec![count.parse().expect("MINIONS is a number")]);
    let pings: Vec<_> = sizes.into_iter().map(|size| (size, measure(size))).collect();
    let file = kept("fleet.svg");
    std::fs::write(&file, plot::draw(&pings)).unwrap();
    println!("the plot is in {}", file.display());
}

/// Returns the time of a ping to all.
fn measure(size: usize) -> Duration {
    println!("-- {size} minions");
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [role]}");
    fleet
        .write("master/srv/pillar/role.sls", "role: {{ 'db' if grains.id[-1] == '0' else 'web' }}");
    let mut master = fleet.master(MASTER);
    let (empty, started) = (master.megabytes("VmRSS"), Instant::now());
    let _swarms = SWARMS.map(|rack| {
        // A real minion's pauses and readiness; few jobs at once, since they share these cores.
        let options =
            "log_level: error\nrecon_max: 5000\nmodule_prefetch: True\nprocess_count_max: 4";
        fleet.swarm(rack, size / SWARMS.len(), &format!("{options}\ngrains: {{rack: {rack}}}"))
    });
    let mut client = await_all(&fleet, size);
    println!("new minions have keys and sessions after {:.1?}", started.elapsed());
    while fleet
        .brine(&["module", "status"])
        .ok()
        .stdout
        .lines()
        .skip(1)
        .any(|it| !it.ends_with("ready"))
    {
        assert!(started.elapsed() < 5 * PATIENCE, "the modules are not ready");
        sleep(Duration::from_secs(2));
    }

    let ping = || {
        let answers = fleet.brine(&["*", "test.ping"]).ok().stdout;
        assert_eq!(answers.matches("True").count(), size);
    };
    ping();
    let before = usage::processor_time(master.pid());
    let pings = Samples::of(7, ping);
    let each = (usage::processor_time(master.pid()) - before) / u32::try_from(7 * size).unwrap();
    println!("'*' test.ping: {pings}; the master's processor time for each minion: {each:.0?}");

    let target = Expression::new(Kind::Compound, "G@rack:a and I@role:db");
    let resolve = || assert_eq!(client.ask(Preview { target: target.clone() }).len(), size / 20);
    println!("a compound target, resolved: {}", Samples::of(21, resolve));

    report_idle(&master, size, empty);
    push_module(&fleet, &master, size);

    master.stop(Signal::SIGKILL);
    // Long enough for the minions' pauses to have grown to their longest.
    sleep(Duration::from_secs(10));
    let started = Instant::now();
    let _master = fleet.master(MASTER);
    await_all(&fleet, size);
    println!("all are back after a master's restart: {:.1?}", started.elapsed());
    ping();
    pings.median()
}

pub fn await_all(fleet: &Fleet, size: usize) -> Client {
    let (mut client, started) = (Client::connect(&fleet.path("master")), Instant::now());
    let all = ListMinions { target: Expression::new(Kind::Glob, "*"), with_grains: false };
    while client.ask(all.clone()).iter().filter(|minion| minion.connected).count() < size {
        assert!(started.elapsed() < 5 * PATIENCE, "not all minions have connected");
        sleep(Duration::from_millis(250));
    }
    client
}

fn report_idle(master: &Daemon, size: usize, empty_megabytes: f64) {
    let before = (usage::processor_time(master.pid()), usage::loopback_bytes());
    sleep(IDLE_TIME);
    let share = (usage::processor_time(master.pid()) - before.0).div_duration_f64(IDLE_TIME);
    let bytes = (usage::loopback_bytes() - before.1) * 60 / IDLE_TIME.as_secs() / size as u64;
    let resident = master.megabytes("VmRSS");
    let each = (resident - empty_megabytes) * 1024.0 / size as f64;
    println!(
        "idle: the master holds {resident:.0} MB, {each:.1} KB more for each minion than with none, \
         and uses {:.2}% of a core; {bytes} bytes a minute on the wire for each",
        share * 100.0
    );
}

fn push_module(fleet: &Fleet, master: &Daemon, size: usize) {
    let module = padded(GREETER, MODULE_BYTES);
    let started = Instant::now();
    fleet.push(&module, &[]).ok();
    assert_eq!(fleet.brine(&["*", "greeter.hello"]).ok().stdout.matches("Hello").count(), size);
    println!("a new module, pushed and run: {:.2?}", started.elapsed());
    if size == HERD {
        copy_to_all(fleet, master);
        stampede(fleet, master, Digest::of(&module));
    }
}

fn copy_to_all(fleet: &Fleet, master: &Daemon) {
    fleet.write("large", random_bytes(1 << 20));
    let peak = Peak::watch(master);
    let copied = fleet.brine(&["cp", "-t", "300", "*", "large", &fleet.at("copy")]).ok().stdout;
    assert_eq!(copied.matches("True").count(), HERD);
    peak.report("get a file of 1 MiB from `brine cp`");
}

/// A swarm fetches a module once for all its minions, and runs few jobs at a time. So here each
/// minion has a session of its own, and all ask at the same moment.
#[tokio::main(flavor = "current_thread")]
async fn stampede(fleet: &Fleet, master: &Daemon, digest: Digest) {
    let mut herd = Vec::new();
    for number in 0..HERD {
        herd.push(Scripted::connect(fleet, &format!("herd{number}")).await);
    }
    let value = Packed::new(&Value::Bytes(random_bytes(2 << 20)));
    let result = Arc::new(Outcome { value, ..Outcome::returned(&Value::Null, 0) });
    for (what, request, expected) in [
        (
            "fetch the module",
            Request::ModuleChunk { digest, offset: 0 },
            Value::Int(MODULE_BYTES as i128),
        ),
        ("send a result of 2 MiB", Request::Return(JobId::random(), result), Value::Null),
    ] {
        let peak = Peak::watch(master);
        for answer in join_all(herd.iter_mut().map(|it| it.ask(request.clone()))).await {
            assert_eq!(answer.unwrap(), expected);
        }
        peak.report(what);
    }
    fleet.brine(&["key", "-d", "herd*", "-y"]).ok();
}

/// How far the master's memory rises from now on.
struct Peak<'a> {
    master: &'a Daemon,
    before: f64,
    started: Instant,
}

impl<'a> Peak<'a> {
    fn watch(master: &'a Daemon) -> Self {
        std::fs::write(format!("/proc/{}/clear_refs", master.pid()), "5").unwrap();
        Self { master, before: master.megabytes("VmRSS"), started: Instant::now() }
    }

    fn report(self, what: &str) {
        let (time, growth) = (self.started.elapsed(), self.master.megabytes("VmHWM") - self.before);
        println!("{HERD} at once {what}: {time:.2?}; the master grew by {growth:.1} MB");
    }
}

/// They do not shrink on the wire.
fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::fill(&mut bytes);
    bytes
}

/// With a custom section of random bytes.
fn padded(component: &[u8], size: usize) -> Vec<u8> {
    // Its kind and its length take five bytes, and its name is empty.
    let section = [vec![0], random_bytes(size - component.len() - 6)].concat();
    let length = [0, 7, 14].map(|shift| (section.len() >> shift) as u8 & 0x7f | 0x80);
    [component, &[0], &length, &[0], &section].concat()
}

//! Timing, with clocks that the test turns.

use std::time::Duration;

use brine_model::BootTime;
use brine_value::{Map, Value};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, civil};

use super::agenda::Agenda;
use super::alarm::Now;
use super::plan::{Plan, Sources};

struct Bench {
    agenda: Agenda,
    now: Now,
    jobs_end: bool,
}

fn plan(pillar: &str, config: &str, added: &str) -> Plan {
    let [pillar, config, added] =
        [pillar, config, added].map(|yaml| brine_yaml::load(yaml).unwrap());
    let added = added.as_map().cloned().unwrap_or_default();
    Sources { pillar: Some(&pillar), config: &config, added: &added }.plan()
}

fn job(options: &str) -> String {
    format!("schedule: {{job: {{function: test.ping, {options}}}}}")
}

impl Bench {
    /// In central Europe, whose clocks change on 29 March and 25 October 2026.
    fn at(time: &str, config: &str) -> Self {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let wall = time.parse::<civil::DateTime>().unwrap().to_zoned_datetime(zone).unwrap();
        let now = Now { boot: BootTime(1000), wall };
        let mut bench = Self { agenda: Agenda::default(), now, jobs_end: true };
        bench.configure(config);
        bench
    }

    fn noon(options: &str) -> Self {
        Self::at("2026-01-05T12:00", &job(options))
    }

    fn configure(&mut self, config: &str) {
        let plan = plan("", config, "");
        assert_eq!(plan.problems, [""; 0]);
        self.agenda.replace(plan.tasks, &self.now);
    }

    /// Sleeps as the agenda asks, and returns the wall clock at each start.
    fn pass(&mut self, seconds: u64) -> Vec<String> {
        let (end, mut starts) = (self.now.boot + Duration::from_secs(seconds), Vec::new());
        loop {
            for task in self.agenda.start_due(&self.now) {
                starts.push(self.now.wall.strftime("%T").to_string());
                self.jobs_end.then(|| self.agenda.ended(&task.key()));
            }
            if self.now.boot == end {
                return starts;
            }
            self.suspend(self.agenda.wait(&self.now).min(end.since(self.now.boot)));
        }
    }

    fn suspend(&mut self, span: Duration) {
        self.now = Now { boot: self.now.boot + span, wall: &self.now.wall + span };
    }

    fn set_clock_by(&mut self, minutes: i64) {
        self.now.wall += SignedDuration::from_mins(minutes);
    }
}

#[test]
fn intervals_run_on_start_and_cron_does_not() {
    assert_eq!(
        Bench::noon("minutes: 1, seconds: 30").pass(200),
        ["12:00:00", "12:01:30", "12:03:00"]
    );
    assert_eq!(Bench::noon("hours: '1', run_on_start: False").pass(3600), ["13:00:00"]);
    assert_eq!(Bench::noon("cron: '*/20 * * * mon'").pass(2400), ["12:20:00", "12:40:00"]);
    assert_eq!(Bench::noon("cron: '@daily', run_on_start: True").pass(60), ["12:00:00"]);
    assert_eq!(Bench::noon("seconds: 1, enabled: False").pass(60), [""; 0]);
}

#[test]
fn splay_delays_each_run_and_does_not_add_up() {
    fastrand::seed(7);
    let mut starts = Bench::noon("minutes: 1, splay: {start: 10, end: 20}").pass(3599);
    assert_eq!(starts.len(), 60);
    for (minute, start) in starts.iter().enumerate() {
        let window = format!("12:{minute:02}:10")..=format!("12:{minute:02}:20");
        assert!(window.contains(start), "{start}");
    }
    starts.dedup_by_key(|start| start[6..].to_owned());
    assert!(starts.len() > 30);
}

#[test]
fn maxrunning_skips_beats_also_after_the_job_is_added_again() {
    let mut bench = Bench::noon("seconds: 10, maxrunning: 2");
    bench.jobs_end = false;
    assert_eq!(bench.pass(60), ["12:00:00", "12:00:10"]);
    bench.configure("");
    bench.configure(&job("seconds: 10, maxrunning: 2"));
    assert_eq!(bench.pass(5), [""; 0]);
    bench.agenda.ended(&super::agenda::Key::Job("job".to_owned()));
    assert_eq!(bench.pass(60), ["12:01:10"]);
}

#[test]
fn a_refresh_keeps_a_jobs_place_in_time() {
    let mut bench = Bench::noon("minutes: 1");
    bench.pass(40);
    bench.configure(&job("minutes: 1, args: [other]"));
    assert_eq!(bench.pass(30), ["12:01:00"]);
    bench.configure(&job("minutes: 2"));
    assert_eq!(bench.pass(120), ["12:03:10"]);
}

#[test]
fn setting_the_clock_neither_repeats_nor_floods() {
    let mut interval = Bench::noon("minutes: 10, run_on_start: False");
    interval.set_clock_by(-600);
    assert_eq!(interval.pass(600), ["02:10:00"]);
    interval.suspend(Duration::from_hours(5));
    assert_eq!(interval.pass(599), ["07:10:00"]);

    let mut cron = Bench::noon("cron: '*/10 * * * *'");
    assert_eq!(cron.pass(660), ["12:10:00"]);
    cron.set_clock_by(-5);
    assert_eq!(cron.pass(900), ["12:20:00"]);
    cron.set_clock_by(60);
    assert_eq!(cron.pass(540), ["13:21:00", "13:30:00"]);
    // Larger steps are corrections: nothing is made up for, and nothing waits a year.
    cron.set_clock_by(24 * 60 + 5);
    assert_eq!(cron.pass(300), ["13:40:00"]);
    cron.set_clock_by(-365 * 24 * 60);
    assert_eq!(cron.pass(600), ["13:50:00"]);
}

#[test]
fn a_nightly_job_runs_once_when_summer_time_begins_or_ends() {
    let nightly = job("cron: '30 2 * * *'");
    assert_eq!(Bench::at("2026-03-29T00:00", &nightly).pass(6 * 3600), ["03:00:00"]);
    assert_eq!(Bench::at("2026-10-25T00:00", &nightly).pass(6 * 3600), ["02:30:00"]);
}

#[test]
fn the_mine_is_updated_at_start_at_its_interval_and_when_its_functions_change() {
    let config = |function| format!("{{mine_interval: 5, mine_functions: {{{function}: []}}}}");
    let mut bench = Bench::at("2026-01-05T12:00", &config("test.ping"));
    assert_eq!(bench.pass(400), ["12:00:00", "12:05:00"]);
    bench.configure(&config("grains.items"));
    assert_eq!(bench.pass(200), ["12:06:40", "12:10:00"]);
    assert!(plan("", "mine_interval: 5", "").tasks.is_empty());
    assert!(plan(&config("test.ping"), "mine_enabled: False", "").tasks.is_empty());
}

#[test]
fn added_jobs_lie_over_the_config_and_that_over_pillar() {
    let (on, off) = (job("days: 1"), job("days: 1, enabled: False"));
    let count = |pillar, config, added| plan(pillar, config, added).tasks.len();
    assert_eq!([count(&on, &off, ""), count(&off, &on, "")], [0, 1]);
    assert_eq!(count(&off, "", "job: {enabled: True}"), 1);
    assert_eq!(count(&on, "", "enabled: False"), 0);
    assert_eq!(count("", "", "job: {enabled: True}"), 0);
}

#[test]
fn a_faulty_entry_is_named_without_its_values_and_stops_no_other() {
    for (options, problem) in [
        ("when: 5pm-secret", "Brine does not support the option `when`"),
        ("secnods: 5", "there is no option `secnods`; did you mean `seconds`?"),
        ("args: []", "it needs `seconds`"),
        ("seconds: secret", "`seconds` must be a number"),
        ("seconds: 0", "at least 100ms"),
        ("days: .inf", "`days` must be a number"),
        ("days: 1, cron: '* * * * *'", "both an interval and `cron`"),
        ("cron: secret * * * *", "five valid fields"),
        ("cron: '* * * * * *'", "five valid fields"),
        ("cron: 0 0 30 2 *", "never comes"),
        ("days: 1, splay: {start: 9, end: 2}", "ends before it starts"),
        ("days: 1, maxrunning: 0", "from 1 to 100"),
        ("days: 1, args: secret", "`args` must be a list"),
        ("days: 1, enabled: secret", "True or False"),
    ] {
        let Plan { tasks, problems } = plan(&job(options), "beacons: {load: [interval: 5]}", "");
        let [said] = &problems[..] else { panic!("{options}: {problems:?}") };
        assert!(said.contains(problem) && said.contains("\"job\""), "{options}: {said}");
        assert!(!said.contains("secret") && tasks.len() == 1, "{options}: {said}");
    }
    let restricted = plan("schedule: {skip_during_range: {start: 2pm}}", &job("days: 1"), "");
    assert!(restricted.tasks.is_empty() && restricted.problems[0].contains("skip_during_range"));
}

#[test]
fn a_schedule_past_a_limit_does_not_run() {
    let many = Vec::from_iter((0..1001).map(|number| format!("n{number}: 1"))).join(", ");
    for (source, problem) in [
        (format!("schedule: {{{many}}}"), "more than 1000 entries"),
        (format!("beacons: {{{many}}}"), "more than 1000 entries"),
        (job("days: 1").replace("job", &"x".repeat(256)), "1 to 255 bytes"),
        (job("days: 1, maxrunning: 101"), "from 1 to 100"),
        (job("seconds: 0.099"), "at least 100ms"),
        (job("days: 3661"), "ten years"),
    ] {
        for Plan { tasks, problems } in [plan(&source, "", ""), plan("", &source, "")] {
            assert!(tasks.is_empty() && problems[0].contains(problem), "{problems:?}");
        }
    }
}

#[test]
fn no_mix_of_options_panics() {
    let names = ["seconds", "days", "cron", "splay", "maxrunning", "args", "kwargs", "returner"];
    let values =
        ["-1", "0", "1e308", ".nan", "3650", "''", "[]", "{start: 1}", "'1-/ * * * *'", "'é'"];
    let (mut random, now) = (fastrand::Rng::with_seed(1), Bench::noon("days: 1").now);
    for _ in 0..500 {
        let mut pick = || {
            let value = brine_yaml::load(random.choice(values).unwrap()).unwrap();
            (Value::from(random.choice(names).unwrap()), value)
        };
        let job = Map::from([pick(), pick(), ("function".into(), "a.b".into())]);
        let added = &Map::from([("job".into(), job.into())]);
        let plan = Sources { pillar: None, config: &Value::Null, added }.plan();
        assert_eq!(plan.tasks.len() + plan.problems.len(), 1);
        let mut agenda = Agenda::default();
        agenda.replace(plan.tasks, &now);
        agenda.start_due(&now);
        assert!(!agenda.wait(&now).is_zero());
    }
}

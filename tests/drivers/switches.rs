//! Faults on the command line, from a scripted switch that takes both IOS's and EOS's commands.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::Lab;
use crate::peers_ssh::{Conversation, Scripted};

const SECRET: &str = "open-sesame-1";

#[derive(Default)]
struct Switch {
    running: Vec<String>,
    /// EOS's candidate.
    session: Option<Vec<String>>,
    heard: Vec<String>,
}

impl Switch {
    /// The output, and the mode that follows. None drops the link.
    fn run<'a>(&mut self, command: &str, mode: &'a str) -> Option<(String, &'a str)> {
        let listed =
            |mark, lines: &[String]| lines.iter().map(|line| format!("{mark}{line}\r\n")).collect();
        let (mut output, mut mode) = (String::new(), mode);
        let lines = match (mode, &mut self.session) {
            ("(config-s)#", Some(session)) => session,
            _ => &mut self.running,
        };
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["" | "terminal" | "write" | "copy", ..] => {}
            ["echo", word] => output = format!("{word}\r\n").repeat(20),
            ["show", "version"] => output = "sw1 uptime is 1 minute\r\n".into(),
            ["show", "hostname" | "interfaces"] => {}
            ["show", "running-config"] => output = listed("", &self.running),
            ["show", "session-config", ..] => {
                output = listed("+", &self.session.as_ref()?[self.running.len()..]);
            }
            ["configure", "terminal"] => mode = "(config)#",
            ["configure", "session", _] => {
                self.session.get_or_insert(self.running.clone());
                mode = "(config-s)#";
            }
            ["configure", "session", _, "abort"] => self.session = None,
            ["configure", "session", _, "commit"] => self.running = self.session.take()?,
            ["end"] => mode = "#",
            ["vlan", _] if mode != "#" => lines.push(command.into()),
            ["no", "vlan", _] if mode != "#" => lines.retain(|line| *line != command[3..]),
            _ => output = "% Invalid input\r\n".into(),
        }
        let is_cut = self.running.pop_if(|line| line == "vlan 666").is_some();
        (!is_cut).then_some((output, mode))
    }
}

fn converse(switch: &Mutex<Switch>, mut line: Conversation) -> Option<()> {
    line.say("#########\r\nNo entry>\r\n#########\r\n");
    let mut mode = ">";
    loop {
        let name = if mode.starts_with('(') { "a-long-na" } else { "a-long-name" };
        line.say(format!("{name}{mode}"));
        let command = line.line()?;
        switch.lock().unwrap().heard.push(command.clone());
        line.say(format!("{command}\r\n"));
        match command.as_str() {
            "enable" => {
                line.say("Password: ");
                mode = if line.line()? == SECRET { "#" } else { ">" };
                line.say("\r\n");
            }
            "reload" | "no username admin" => {
                line.say("Proceed? [confirm]");
                let answer = line.line()?;
                switch.lock().unwrap().heard.push(format!("answered: {answer}"));
            }
            _ => {
                let (output, next) = switch.lock().unwrap().run(&command, mode)?;
                output.bytes().for_each(|byte| line.say([byte]));
                mode = next;
            }
        }
    }
}

fn lab(driver: &str) -> (Lab, Scripted, Arc<Mutex<Switch>>) {
    let (lab, switch) = (Lab::new(), Arc::new(Mutex::default()));
    let shared = Arc::clone(&switch);
    let server = Scripted::start(move |line| _ = converse(&shared, line));
    let options = format!("optional_args: {{transport: ssh, secret: {SECRET}}}");
    let login = server.pillar(&lab.fleet);
    lab.describe("sw1", &format!("proxytype: napalm, driver: {driver}, {login}, {options}"));
    (lab, server, switch)
}

fn count(switch: &Mutex<Switch>, part: &str) -> usize {
    switch.lock().unwrap().heard.iter().filter(|line| line.contains(part)).count()
}

#[test]
fn a_failed_change_is_undone_and_a_cut_one_is_not_repeated() {
    let (lab, _server, switch) = lab("ios");
    let device = lab.serve("sw1");
    assert_eq!(device.load("vlan 1", &["test=True"])["diff"], "+vlan 1");
    assert_eq!(count(&switch, "configure"), 0);

    device.refuses(&["net.load_config", "text=vlan 2\nvlna 3\nvlan 4"], "rejected 'vlna 3'");
    device.refuses(
        &["net.load_config", "text=vlan 5\nno username admin"],
        "asked 'Proceed? [confirm]'",
    );
    device.refuses(&["net.cli", "reload", "echo yes"], "asked 'Proceed? [confirm]'");
    assert_eq!(device.load("vlan 6", &[])["diff"], "+vlan 6");
    assert_eq!(device.running(), "vlan 6\n");

    device.refuses(&["net.load_config", "text=vlan 7\nvlan 666"], "outcome unknown");
    assert_eq!(device.running(), "vlan 6\nvlan 7\n");
    device.result(&["net.rollback"]);
    assert_eq!(device.running(), "vlan 6\n");
    assert_eq!(["vlan 666", "vlan 4", "answered"].map(|part| count(&switch, part)), [1, 0, 0]);
    assert!(!lab.fleet.read("proxy/log").contains(SECRET));
}

#[test]
fn eos_changes_in_sessions_over_ssh_too() {
    let (lab, _server, switch) = lab("eos");
    let device = lab.serve("sw1");
    assert_eq!(device.load("vlan 1", &["test=True"])["diff"], "+vlan 1");
    device.refuses(&["net.load_config", "text=vlan 2\nvlna 3"], "rejected 'vlna 3'");
    assert_eq!(device.load("vlan 4", &[])["diff"], "+vlan 4");
    device.refuses(&["net.load_config", "text=vlan 666"], "outcome unknown");
    assert_eq!((device.running(), count(&switch, " commit")), ("vlan 4\n".into(), 2));
}

#[test]
fn jobs_on_one_device_never_mix() {
    let (lab, server, _switch) = lab("ios");
    let device = &lab.serve("sw1");
    std::thread::scope(|scope| {
        for number in 1..=4 {
            scope.spawn(move || {
                let (command, line) = (format!("echo job{number}"), format!("vlan {number}"));
                let output = format!("job{number}\n").repeat(20);
                assert_eq!(
                    device.out(&["net.cli", &command, "configure terminal"])[&command],
                    output
                );
                assert_eq!(device.load(&line, &[])["diff"], json!(format!("+{line}")));
            });
        }
    });
    assert_eq!(server.logins(), 1);
}

//! The input has a NUL between its parts: a configuration, a device's greeting, and then its answer
//! to each thing that is typed.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use brine_prompt::{Fault, Line, Shell, Statement, statements};
use brine_sdk::device::Credential;
use brine_sdk::testing::{Device, Host};

use crate::however_split;

#[brine_sdk::module]
mod nothing {
    pub fn nothing() {}
}

const PASSWORD: &str = "sesame";

pub fn check(input: &[u8]) -> bool {
    let mut parts = input.split(|byte| *byte == 0);
    let configuration = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let Ok(statements) = statements(&configuration) else { return false };
    let answers: VecDeque<_> = parts.map(<[u8]>::to_vec).collect();

    let (outcome, heard) = however_split(input, |size| {
        let heard = Rc::new(RefCell::new(Vec::new()));
        let (answers, unsaid) = (answers.clone(), VecDeque::new());
        let device = Script { answers, unsaid, size, heard: heard.clone() };
        let host = Host::new(&nothing::MODULE).device(device);
        let _host = host.credential(Credential::EnablePassword, PASSWORD);
        (converse(&statements), heard.take())
    });
    for (index, keys) in heard.iter().enumerate() {
        assert!(is_meant(keys, &statements), "{keys:?} was typed");
        if keys.trim_end() == PASSWORD && !configuration.contains(PASSWORD) {
            let before = heard[..index].iter().rfind(|keys| *keys != " ");
            assert_eq!(before.unwrap(), "enable\n");
        }
    }
    if let Ok(output) = &outcome {
        assert!(!output.contains(|c: char| c.is_ascii_control() && !"\n\t".contains(c)));
    }
    outcome.is_ok()
}

fn converse(statements: &[Statement]) -> Result<String, Fault> {
    let line = |text| Line::new(text).unwrap();
    // The fake host's clock moves only in a silence, so this costs nothing.
    let shell = Shell::open(&[], Duration::from_secs(86_400));
    let mut shell = shell.map_err(|error| Fault::Unsent(error.to_string()))?;
    let output = shell.run(&line("show"));
    shell.configure(&line("configure"), statements)?;
    output
}

/// Whatever the device says, it is typed nothing but our own lines, and a space for its pager.
fn is_meant(keys: &str, statements: &[Statement]) -> bool {
    let is_typed = |line: &Line| keys == line.as_str().replace('?', "\u{16}?") + "\n";
    let is_part_of = |statement: &Statement| match &statement.text {
        None => is_typed(&statement.line),
        Some(text) => {
            let lines = text.lines.iter().chain([&text.end]).map(Line::as_str);
            is_typed(&text.opening) || keys.lines().eq(lines)
        }
    };
    let has_key = keys.replace("\u{16}?", "").contains(|c: char| c.is_control() && c != '\n');
    let is_ours = ["", "enable", PASSWORD, "show", "configure", "end"].contains(&keys.trim_end());
    !has_key && (is_ours || statements.iter().any(is_part_of))
}

struct Script {
    answers: VecDeque<Vec<u8>>,
    unsaid: VecDeque<u8>,
    size: usize,
    heard: Rc<RefCell<Vec<String>>>,
}

impl Device for Script {
    fn open(&mut self, _: Option<&str>) -> bool {
        self.answers.pop_front().map(|greeting| self.unsaid = greeting.into()).is_some()
    }

    fn hear(&mut self, bytes: &[u8]) {
        self.heard.borrow_mut().push(String::from_utf8(bytes.to_vec()).unwrap());
        self.unsaid.extend(self.answers.pop_front().unwrap_or_default());
    }

    fn say(&mut self) -> Option<Vec<u8>> {
        let size = self.size.min(self.unsaid.len());
        (size > 0).then(|| self.unsaid.drain(..size).collect())
    }
}

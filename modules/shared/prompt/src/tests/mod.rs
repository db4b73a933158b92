mod conversations;
mod statements;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use brine_sdk::testing::{Device, Host};

use crate::{Line, Shell};

#[brine_sdk::module]
mod nothing {
    pub fn nothing() {}
}

/// In an answer, this is a silence, and [`HANG_UP`] closes the channel.
const PAUSE: &str = "\u{1}";
const HANG_UP: &str = "\u{2}";

/// Greets, and then answers what it expects to hear, in pieces of random size.
struct Script {
    greeting: String,
    turns: VecDeque<(String, String)>,
    unsaid: VecDeque<u8>,
    random: fastrand::Rng,
    largest_piece: usize,
    heard: Rc<RefCell<Vec<String>>>,
}

struct Scene {
    host: Host,
    heard: Rc<RefCell<Vec<String>>>,
}

impl Scene {
    /// Seed 0 sends a byte at a time, and seed 1 everything at once.
    fn new(seed: u64, greeting: &str, turns: &[(&str, &str)]) -> Self {
        let heard = Rc::default();
        let script = Script {
            greeting: greeting.into(),
            turns: turns.iter().map(|&(asked, said)| (asked.into(), said.into())).collect(),
            unsaid: VecDeque::new(),
            random: fastrand::Rng::with_seed(seed),
            largest_piece: [1, 1 << 30, 4, 30][seed as usize % 4],
            heard: Rc::clone(&heard),
        };
        Self { host: Host::new(&nothing::MODULE).device(script), heard }
    }

    fn shell(&self) -> Shell {
        Shell::open(&[], Duration::from_secs(60)).unwrap()
    }

    fn heard(&self) -> Vec<String> {
        self.heard.borrow().clone()
    }
}

impl Device for Script {
    fn open(&mut self, _: Option<&str>) -> bool {
        self.unsaid = self.greeting.bytes().collect();
        true
    }

    fn hear(&mut self, bytes: &[u8]) {
        let heard = String::from_utf8_lossy(bytes).into_owned();
        let (expected, answer) = self.turns.pop_front().unwrap_or_default();
        assert_eq!(heard, expected);
        self.heard.borrow_mut().push(heard);
        self.unsaid.extend(answer.bytes());
    }

    fn say(&mut self) -> Option<Vec<u8>> {
        let is_mark = |byte: &u8| [PAUSE, HANG_UP].iter().any(|mark| mark.as_bytes() == [*byte]);
        let plain = self.unsaid.iter().position(is_mark).unwrap_or(self.unsaid.len());
        if plain == 0 {
            return (self.unsaid.pop_front()? == HANG_UP.as_bytes()[0]).then(Vec::new);
        }
        let size = self.random.usize(1..=self.largest_piece).min(plain);
        Some(self.unsaid.drain(..size).collect())
    }
}

fn line(text: &str) -> Line {
    Line::new(text).unwrap()
}

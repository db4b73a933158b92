//! Typing, and reading until the device waits for more.

use std::time::Duration;

use brine_sdk::device::{self, Channel, Credential, Escaping, Message};
use brine_sdk::{Context, ErrorKind, Result, bail, ensure, time};

use crate::Line;
use crate::screen::Screen;
use crate::signs::{self, Prompt};

pub const MAX_OUTPUT_BYTES: usize = 16 << 20;

// Output can look like anything for a moment. The less sure a sign, the longer the silence that
// must follow it.
const SURE: Duration = Duration::from_millis(40);
const LIKELY: Duration = Duration::from_millis(400);
const POSSIBLE: Duration = Duration::from_secs(1);
const DOUBTFUL: Duration = Duration::from_secs(5);

/// How far back a prompt may lie that log messages have followed.
const MAX_LOG_LINES: usize = 50;

pub struct Terminal {
    channel: Channel,
    timeout: Duration,
    pub prompt: Prompt,
}

/// What ended an answer.
#[derive(Debug, PartialEq)]
pub enum Stop {
    Prompt(Prompt),
    Question(String),
    /// The device reads free text, such as a banner's.
    Invitation,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Expect {
    Output,
    /// The prompt may come back with another name in it.
    Change,
    Invitation,
}

enum Sign {
    Pager,
    /// With the place where the output ends.
    Stop(Stop, usize),
}

/// An answer as far as it has come.
struct Answer<'a> {
    screen: Screen,
    /// Until it has been seen.
    echo: Option<&'a Line>,
    /// Where the output starts. Before the echo: how far that was looked for.
    start: usize,
    expect: Expect,
    last_piece_bytes: usize,
}

impl Terminal {
    pub fn open(timeout: Duration) -> Result<Self> {
        Ok(Self { channel: device::shell()?, timeout, prompt: Prompt::default() })
    }

    pub fn type_line(&mut self, line: &Line, expect: Expect) -> Result<(String, Stop)> {
        self.channel.send(line.keys())?;
        self.read(Some(line), expect)
    }

    /// Free text is not a command line, so nothing in it is quoted.
    pub fn type_text(&mut self, lines: &[Line], end: &Line) -> Result<(String, Stop)> {
        let text: String = lines.iter().chain([end]).map(|line| format!("{line}\n")).collect();
        self.channel.send(text)?;
        self.read(None, Expect::Output)
    }

    pub fn type_enable_password(&mut self) -> Result<()> {
        let password = Message::default().credential(Credential::EnablePassword, Escaping::None);
        self.channel.send(password.bytes("\n"))?;
        self.read(None, Expect::Output).map(drop).context("after the enable password")
    }

    /// Drops what the device has said unasked. False if it has hung up.
    pub fn drain(&mut self) -> bool {
        const MAX_PIECES: usize = 1000;
        for _ in 0..MAX_PIECES {
            match self.receive(Duration::ZERO) {
                Ok(None) => break,
                Ok(Some(piece)) if !piece.is_empty() => {}
                _ => return false,
            }
        }
        true
    }

    pub fn read(&mut self, echo: Option<&Line>, expect: Expect) -> Result<(String, Stop)> {
        let screen = Screen::default();
        let mut answer = Answer { screen, echo, start: 0, expect, last_piece_bytes: 0 };
        let (deadline, mut received) = (time::monotonic() + self.timeout, 0);
        loop {
            let left = deadline.saturating_sub(time::monotonic());
            if left.is_zero() {
                let (seconds, last) = (self.timeout.as_secs_f64(), answer.screen.last());
                ensure!(
                    last.is_empty(),
                    "no prompt within {seconds} s; the last line was '{last}'"
                );
                bail!("no prompt within {seconds} s");
            }
            let sign = answer.sign(&self.prompt).filter(|(_, silence)| *silence <= left);
            let silence = sign.as_ref().map_or(left, |(_, silence)| *silence);
            match (self.receive(silence)?, sign) {
                (Some(piece), _) => {
                    ensure!(!piece.is_empty(), "the device closed the connection");
                    received += piece.len();
                    let megabytes = MAX_OUTPUT_BYTES >> 20;
                    ensure!(received <= MAX_OUTPUT_BYTES, "the output exceeds {megabytes} MB");
                    answer.take_in(&piece);
                }
                (None, Some((Sign::Pager, _))) => {
                    answer.screen.erase_last();
                    self.channel.send(" ")?;
                }
                (None, Some((Sign::Stop(stop, end), _))) => {
                    if let Stop::Prompt(prompt) = &stop {
                        self.prompt = prompt.clone();
                    }
                    return Ok((answer.screen.lines()[answer.output_start()..end].into(), stop));
                }
                (None, None) => {}
            }
        }
    }

    /// None after this much silence.
    fn receive(&mut self, silence: Duration) -> Result<Option<Vec<u8>>> {
        match self.channel.receive(silence) {
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(None),
            piece => piece.map(Some),
        }
    }
}

impl Answer<'_> {
    fn take_in(&mut self, piece: &[u8]) {
        self.screen.feed(piece);
        self.last_piece_bytes = piece.len();
        let Some(echo) = self.echo else { return };
        for line in self.screen.lines()[self.start..].split_inclusive('\n') {
            self.start += line.len();
            if echo.is_echoed_in(line) {
                self.echo = None;
                break;
            }
        }
    }

    fn output_start(&self) -> usize {
        if self.echo.is_some() { 0 } else { self.start }
    }

    /// What the screen suggests, and the silence that would confirm it.
    fn sign(&self, known: &Prompt) -> Option<(Sign, Duration)> {
        let (last, end) = (self.screen.last(), self.screen.lines().len());
        let is_echoed = self.echo.is_none();
        let has_output = !self.screen.lines()[self.output_start()..].trim_end().is_empty();
        if let Some(prompt) = Prompt::parse(&last) {
            let is_known = prompt.is_same_device(known);
            let trickles = self.last_piece_bytes < last.len();
            let silence = match self.expect {
                _ if !is_echoed => DOUBTFUL,
                Expect::Output if !is_known => DOUBTFUL,
                _ if trickles || !is_known => LIKELY,
                Expect::Change if !has_output => Duration::ZERO,
                _ => SURE,
            };
            return Some((Sign::Stop(Stop::Prompt(prompt), end), silence));
        }
        let (stop, end) = match self.prompt_before_logs(known) {
            _ if signs::is_pager(&last) => return Some((Sign::Pager, SURE)),
            Some((prompt, end)) => (Stop::Prompt(prompt), end),
            None if signs::is_question(&last) => (Stop::Question(last), end),
            None if self.expect == Expect::Invitation && last.is_empty() => {
                // Without a word from the device, it may only be slow to refuse.
                let output = &self.screen.lines()[self.output_start()..];
                let invites = output.to_ascii_lowercase().contains("enter text");
                return invites.then_some((Sign::Stop(Stop::Invitation, end), SURE));
            }
            None => return None,
        };
        Some((Sign::Stop(stop, end), if is_echoed { POSSIBLE } else { DOUBTFUL }))
    }

    /// A device that logs to the terminal does not show its prompt again after a message.
    fn prompt_before_logs(&self, known: &Prompt) -> Option<(Prompt, usize)> {
        let lines = self.screen.lines();
        let (last, mut start) = (self.screen.last(), lines.len());
        let earlier = lines[self.output_start()..].split_inclusive('\n').rev().map(|line| {
            start -= line.len();
            (line, start)
        });
        let mut has_logged = false;
        for (line, start) in [(&*last, lines.len())].into_iter().chain(earlier).take(MAX_LOG_LINES)
        {
            let (front, rest) = line.split_at(line.find(['#', '>']).map_or(0, |at| at + 1));
            let prompt = Prompt::parse(front).filter(|prompt| prompt.is_same_device(known));
            match prompt {
                Some(prompt) if signs::is_log(rest) || has_logged && rest.trim().is_empty() => {
                    return Some((prompt, start));
                }
                _ if signs::is_log(line) => has_logged = true,
                _ if line.trim().is_empty() => {}
                _ => break,
            }
        }
        None
    }
}

//! What a line from the device is: a prompt, a pager, a question, a log message or a complaint.

/// `leaf1>`, `leaf1#` or `leaf1(config-if)#`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    name: String,
    pub is_privileged: bool,
    pub is_configuring: bool,
}

impl Prompt {
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let front = line.strip_suffix(['#', '>'])?;
        let (name, mode) = front.split_at(front.find('(').unwrap_or(front.len()));
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "._-@/:".contains(c));
        // These two name a supervisor or a VRF, not a mode.
        let is_mode = |part: &str| !["s1)", "s2)", "vrf:"].iter().any(|it| part.starts_with(it));
        (is_name && (mode.is_empty() || mode.ends_with(')'))).then(|| Self {
            name: name.to_owned(),
            is_privileged: line.ends_with('#'),
            is_configuring: mode.split('(').skip(1).any(is_mode),
        })
    }

    /// In configuration mode a device may cut its name short.
    pub fn is_same_device(&self, other: &Self) -> bool {
        let shortens = |short: &Self, full: &Self| {
            short.is_configuring && full.name.starts_with(short.name.trim_end_matches('.'))
        };
        self.name == other.name || shortens(self, other) || shortens(other, self)
    }
}

pub fn is_pager(line: &str) -> bool {
    let words = line.trim_start_matches('<');
    let middle = words.trim_matches(['-', ' ', '(', ')', '>']).to_ascii_lowercase();
    let rest = middle.strip_prefix("more").filter(|rest| !rest.contains(char::is_alphabetic));
    rest.is_some() && words.starts_with("--") && words.trim_end_matches('>').ends_with("--")
}

pub fn is_question(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let choices = ["[confirm]", "y/n", "yes/no", "[yes]", "[no]"];
    line.ends_with('?')
        || line.ends_with("]:")
        || line.ends_with(']') && line.contains('?')
        || asks_for_password(&line)
        || choices.iter().any(|choice| line.contains(choice))
}

pub fn asks_for_password(line: &str) -> bool {
    line.to_ascii_lowercase().ends_with("password:")
}

/// Holds a tag such as `%LINK-3-UPDOWN:`.
pub fn is_log(line: &str) -> bool {
    line.split('%').skip(1).filter_map(|rest| rest.split_once(':')).any(|(tag, _)| {
        let is_severity = |part: &str| matches!(part.as_bytes(), [b'0'..=b'7']);
        tag.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || "_-".contains(c))
            && tag.split('-').any(is_severity)
    })
}

/// Why a command was not understood or allowed. Later lines are data, whatever they look like.
pub fn refusal(output: &str) -> Option<&str> {
    const OPENINGS: [&str; 11] = [
        "invalid",
        "unknown command",
        "unrecognized",
        "incomplete",
        "ambiguous",
        "command incomplete",
        "error",
        "authorization",
        "unavailable command",
        "there is no matched command",
        "can't",
    ];
    let first = remarks(output).next()?;
    let said = first.strip_prefix('%').map(|said| said.trim().to_ascii_lowercase());
    let refuses = said.is_some_and(|said| OPENINGS.iter().any(|it| said.starts_with(it)));
    (refuses || first.starts_with("Command authorization failed")).then_some(first)
}

/// Why a line of configuration did not take. Any `%` remark counts, unless it is known to be mild.
pub fn objection(output: &str) -> Option<&str> {
    const MILD: [&str; 6] =
        ["warning", "note", "info", "portfast", "access vlan does not exist", "applying vlan"];
    const UNMARKED: [&str; 5] =
        ["command rejected", "command authorization failed", "bad mask", "invalid", "error"];
    remarks(output).find(|line| {
        let said = line.trim_start_matches(['%', ' ']).to_ascii_lowercase();
        let opens = |openings: &[&str]| openings.iter().any(|it| said.starts_with(it));
        line.starts_with('%') && !opens(&MILD)
            || opens(&UNMARKED)
            || said.ends_with("d is not running")
    })
}

fn remarks(output: &str) -> impl Iterator<Item = &str> {
    output.lines().map(str::trim).filter(|line| !["", "^"].contains(line) && !is_log(line))
}

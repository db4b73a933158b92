//! `run:` rules. The child is outside the sandbox, so a rule fixes program, arguments and environment.
//!
//! `run:*` covers any command. Any other pattern is words, quoted as in a shell:
//! `NAME=glob` for each variable that may be set, the program, then a glob for each argument.
//! `<word>` stands for one argument that is no option, and a final `...` for any more.

use brine_value::glob;

const ANYTHING: &str = "*";
const MORE: &str = "...";

/// The parts of a command that a rule speaks of.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub inherits_environment: bool,
}

pub(super) struct Pattern {
    pub variables: Vec<(String, String)>,
    pub program: String,
    pub arguments: Vec<String>,
    pub takes_more: bool,
}

impl Pattern {
    pub fn parse(pattern: &str) -> Result<Self, &'static str> {
        let mut words = shlex::split(pattern).ok_or("a quote is not closed")?;
        let takes_more = words.pop_if(|last| last == MORE).is_some();
        if words.iter().any(|word| word == MORE) {
            return Err("... can only come last");
        }
        let mut words = words.into_iter();
        let mut variables = Vec::new();
        loop {
            let word = words.next().ok_or("it names no program")?;
            match word.split_once('=') {
                Some((name, value)) => variables.push((name.to_owned(), value.to_owned())),
                None if is_located(&word) => {
                    let arguments = words.collect();
                    return Ok(Self { variables, program: word, arguments, takes_more });
                }
                None => return Err("name the program alone, or by its absolute path"),
            }
        }
    }
}

/// A relative path or `..` would let the working directory or a glob choose the program.
fn is_located(program: &str) -> bool {
    let plain_path = program.starts_with('/') && program.split('/').all(|step| step != "..");
    plain_path || !(program.is_empty() || program.contains('/'))
}

pub(super) fn check(pattern: &str) -> Result<(), &'static str> {
    Pattern::parse(pattern).map(drop)
}

pub(super) fn covers(pattern: &str, command: &Invocation) -> bool {
    if pattern == ANYTHING {
        return true;
    }
    let Ok(rule) = Pattern::parse(pattern) else {
        return false;
    };
    let may_set = |(name, value): &(String, String)| {
        let mut variables = rule.variables.iter();
        variables.any(|(allowed, values)| allowed == name && glob::matches(values, value))
    };
    let may_pass = |(wanted, argument): (&String, &String)| match wanted.starts_with('<')
        && wanted.ends_with('>')
    {
        true => !argument.starts_with('-'),
        false => glob::matches(wanted, argument),
    };
    let (wanted, given) = (rule.arguments.len(), command.arguments.len());
    !command.inherits_environment
        && is_located(&command.program)
        && glob::matches(&rule.program, &command.program)
        && (given == wanted || (given > wanted && rule.takes_more))
        && rule.arguments.iter().zip(&command.arguments).all(may_pass)
        && command.environment.iter().all(may_set)
}

pub(super) fn pattern_for(command: &Invocation) -> String {
    let variables = command.environment.iter().map(|(name, _)| format!("{name}=*"));
    let more = (!command.arguments.is_empty()).then(|| MORE.to_owned());
    let words: Vec<_> = variables.chain([command.program.clone()]).chain(more).collect();
    let narrow = words.join(" ");
    match covers(&narrow, command) && !narrow.contains(char::is_control) {
        true => narrow,
        false => ANYTHING.to_owned(),
    }
}

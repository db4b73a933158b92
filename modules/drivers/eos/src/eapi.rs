//! eAPI: commands in JSON-RPC. Each request is a command line of its own.

use std::time::Duration;

use brine_prompt::{Fault, Line, Statement};
use brine_sdk::device::{self, Credential, Escaping, Message, Request};
use brine_sdk::{ErrorKind, Value, map};

/// The error code of a command that has no JSON form.
const NOT_CONVERTED: i64 = 1003;

pub struct Eapi {
    pub timeout: Duration,
}

impl Eapi {
    /// Proves the address and the credentials.
    pub fn greet(&self) -> Result<(), Fault> {
        self.request(&[], "text").map(drop)
    }

    pub fn text(&self, command: &Line) -> Result<String, Fault> {
        let result = self.request(&[command.as_str().into()], "text")?;
        Ok(result.get("output").and_then(Value::as_str).unwrap_or_default().to_owned())
    }

    pub fn json(&self, command: &Line) -> Result<Value, Fault> {
        self.request(&[command.as_str().into()], "json")
    }

    pub fn configure(&self, enter: &Line, statements: &[Statement]) -> Result<(), Fault> {
        let command = |Statement { line, text, .. }: &Statement| match text {
            None => Value::from(line.as_str()),
            Some(text) => {
                let input: String = text.lines.iter().map(|line| format!("{line}\n")).collect();
                map! { "cmd" => line.as_str(), "input" => input }.into()
            }
        };
        let commands = [enter.as_str().into()].into_iter().chain(statements.iter().map(command));
        self.request(&commands.collect::<Vec<_>>(), "text").map(drop)
    }

    /// Runs `enable` and then the commands, and returns the result of the last.
    fn request(&self, commands: &[Value], format: &str) -> Result<Value, Fault> {
        let request = Request::new("POST", "/command-api")
            .header("Content-Type", "application/json-rpc")
            .basic_authentication()
            .timeout(self.timeout)
            .body(body(commands, format)?);
        let response = request.send().map_err(|error| match error.kind() {
            ErrorKind::NotFound => Fault::Unsent(error.to_string()),
            _ => Fault::Lost(error.to_string()),
        })?;
        if response.status == 401 {
            return Err(Fault::Unsent("the device rejected the user name or password".into()));
        }
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        if let Some(error) = reply.get("error") {
            return Err(rejection(error, commands));
        }
        let results = reply.get("result").and_then(Value::as_list);
        let last = results.and_then(|results| results.get(commands.len()));
        last.cloned().ok_or_else(|| {
            Fault::Lost(format!("the answer, with HTTP status {}, is not eAPI's", response.status))
        })
    }
}

fn body(commands: &[Value], format: &str) -> Result<Message, Fault> {
    let start = format!(
        r#"{{"jsonrpc":"2.0","id":"brine","method":"runCmds","params":{{"version":1,"format":"{format}","cmds":["#
    );
    let mut body = match device::has(Credential::EnablePassword) {
        true => Message::from(start)
            .bytes(r#"{"cmd":"enable","input":""#)
            .credential(Credential::EnablePassword, Escaping::Json)
            .bytes(r#""}"#),
        false => Message::from(start).bytes(r#""enable""#),
    };
    let mut rest = Vec::new();
    for command in commands {
        rest.push(b',');
        serde_json::to_writer(&mut rest, command)
            .map_err(|error| Fault::Unsent(error.to_string()))?;
    }
    body = body.bytes(rest);
    Ok(body.bytes("]}}"))
}

/// `data` holds a result for each command up to the one that failed, but may be missing. The
/// message also numbers it: "CLI command 3 of 4 'x' failed: invalid command".
fn rejection(error: &Value, commands: &[Value]) -> Fault {
    let message = error.get("message").and_then(Value::as_str).unwrap_or("no reason was given");
    let results = error.get("data").and_then(Value::as_list).unwrap_or_default();
    let numbered = message.strip_prefix("CLI command ").and_then(|rest| rest.split(' ').next());
    let number = numbered.and_then(|number| number.parse().ok()).unwrap_or(results.len());
    let errors =
        results.last().and_then(|result| result.get("errors")?.as_list()?.first()?.as_str());
    let reason = match error.get("code").and_then(Value::as_i64) {
        Some(NOT_CONVERTED) => "it has no JSON form",
        _ => errors.unwrap_or(message),
    };
    let command = match number {
        1 => {
            return Fault::Unsent(format!(
                "the device refused 'enable' ({reason}); check `secret` in `optional_args`"
            ));
        }
        _ => number.checked_sub(2).and_then(|place: usize| commands.get(place)),
    };
    let command = command.map(|command| command.get("cmd").unwrap_or(command).to_string());
    Fault::Rejected { command: command.unwrap_or("the request".into()), reason: reason.into() }
}

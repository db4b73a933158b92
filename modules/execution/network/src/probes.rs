//! Reaching out to another machine.

use std::net::IpAddr;

use brine_common::arguments::seconds;
use brine_sdk::process::{Command, Output};
use brine_sdk::{ErrorKind, Map, Result, Value, bail, ensure, function, map};
use brine_sdk::{set_retcode, sockets};

/// Send four pings, and return ping's report or, with `return_boolean`, whether any came back.
#[function(read_only)]
pub fn ping(
    host: &str,
    #[default(false)] timeout: Value,
    #[default(false)] return_boolean: bool,
) -> Result<Value> {
    let command = Command::new("ping").args(["-c", "4"]).merge_output(true);
    let command = match timeout {
        Value::Null | Value::Bool(false) | Value::Int(0) => command,
        Value::Int(1..) | Value::Float(0.001..) => command.args(["-W", &timeout.to_string()]),
        _ => bail!("the timeout is a number of seconds"),
    };
    let output = command.arg(checked(host)?).run()?;
    let (answered, report) = (output.success(), report(&output));
    Ok(if return_boolean { answered.into() } else { report.into() })
}

/// Look a name up, and return dig's report.
#[function(read_only)]
pub fn dig(host: &str) -> Result<String> {
    let command = Command::new("dig").args(["-q", checked(host)?]);
    Ok(report(&command.merge_output(true).run()?))
}

/// Try to connect to a port. With `proto=udp`, success is an answer to one datagram.
#[function(read_only)]
pub fn connect(
    host: &str,
    port: u16,
    #[default("tcp")] proto: &str,
    #[default(5)] timeout: f64,
) -> Result<Map> {
    let timeout = seconds("timeout", timeout)?;
    let connection = match proto {
        "tcp" => sockets::tcp(checked(host)?, port, timeout),
        "udp" => sockets::udp(checked(host)?, port, timeout).and_then(|mut socket| {
            socket.send(b"\n")?;
            socket.receive(1).map(|_| socket)
        }),
        other => bail!("the protocol is tcp or udp, not '{other}'"),
    };
    let outcome = match &connection {
        Ok(peer) => format!("Successfully connected to {host} ({})", peer.peer_address()),
        Err(error) if error.kind() == ErrorKind::Denied => return Err(error.clone()),
        Err(_) if host.parse::<IpAddr>().is_ok() => format!("Unable to connect to {host} ({host})"),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            format!("Unable to resolve host {host}")
        }
        Err(_) => format!("Unable to connect to {host}"),
    };
    set_retcode(connection.is_err().into());
    Ok(map! {
        "result" => connection.is_ok(),
        "comment" => format!("{outcome} on {proto} port {port}"),
    })
}

fn report(output: &Output) -> String {
    set_retcode(output.status);
    output.stdout_text().trim_end().to_owned()
}

fn checked(host: &str) -> Result<&str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:%".contains(c);
    let is_host = !host.is_empty() && !host.starts_with('-') && host.chars().all(allowed);
    ensure!(is_host, "{host:?} is no host name or address");
    Ok(host)
}

//! The `syslog` returner. `logger` reaches the local socket, which a module cannot open.

use brine_sdk::process::Command;
use brine_sdk::{Context, Result, bail, ensure, sockets};
use brine_sink::Options;

const LEVELS: [&str; 8] = ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"];
/// In the order of their numbers, of which 12 to 15 have no agreed name.
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "", "", "", "", "local0", "local1", "local2", "local3", "local4", "local5", "local6",
    "local7",
];
/// What fits in a datagram. A longer line goes in several messages, but whole over TCP.
const MAX_MESSAGE_BYTES: usize = 60_000;

/// Logs a line of JSON for each record, to this machine's syslog or to a server.
#[brine_sdk::returner(requests = [
    "run:logger --socket-errors=on --size=* --priority=* --tag=* --socket=*",
    "net:tcp://*:*",
    "net:udp://*:*",
])]
mod syslog {
    use brine_sdk::Result;
    use brine_sdk::returner::Record;
    use brine_sink::{Options, line};

    pub fn deliver(records: &[Record], options: Options) -> Result<()> {
        let label = crate::Label::read(&options)?;
        let lines: String = records.iter().map(|record| line(record, &options)).collect();
        match options.text("host")? {
            Some(host) => label.send(&lines, &host, &options),
            None => label.log(lines, &options.text_or("socket", "/dev/log")?),
        }
    }
}

struct Label {
    facility: usize,
    level: usize,
    tag: String,
}

impl Label {
    fn read(options: &Options) -> Result<Self> {
        let number = |option: &str, default, names: &[&str]| {
            let name = options.text_or(option, default)?.to_lowercase();
            let name = name.strip_prefix("log_").unwrap_or(&name);
            let found = names.iter().position(|known| *known == name && !name.is_empty());
            found.with_context(|| format!("the option `{option}` must be a name like {default}"))
        };
        let program = if options.master_id().is_some() { "salt-master" } else { "salt-minion" };
        let tag = options.text_or("tag", program)?;
        ensure!(
            (1..=32).contains(&tag.len()) && tag.chars().all(|c| c.is_ascii_graphic()),
            "the option `tag` must be up to 32 ASCII characters, without spaces"
        );
        Ok(Self {
            facility: number("facility", "LOG_USER", &FACILITIES)?,
            level: number("level", "LOG_INFO", &LEVELS)?,
            tag,
        })
    }

    fn log(&self, lines: String, socket: &str) -> Result<()> {
        let logger = Command::new("logger").args([
            "--socket-errors=on".to_owned(),
            format!("--size={MAX_MESSAGE_BYTES}"),
            format!("--priority={}.{}", FACILITIES[self.facility], LEVELS[self.level]),
            format!("--tag={}", self.tag),
            format!("--socket={socket}"),
        ]);
        logger.stdin(lines).run()?.check().map(drop)
    }

    /// RFC 5424, with the time and the host's name left to the server.
    fn send(&self, lines: &str, host: &str, options: &Options) -> Result<()> {
        let header = format!("<{}>1 - - {} - - - ", self.facility * 8 + self.level, self.tag);
        let (port, timeout) = (options.number("port", 514)?, options.timeout("timeout")?);
        let (mut server, longest) = match &*options.text_or("protocol", "udp")?.to_lowercase() {
            "udp" => (sockets::udp(host, port, timeout)?, MAX_MESSAGE_BYTES),
            "tcp" => (sockets::tcp(host, port, timeout)?, usize::MAX),
            _ => bail!("the option `protocol` must be udp or tcp"),
        };
        let mut parts =
            lines.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(longest));
        parts.try_for_each(|part| server.send(&[header.as_bytes(), part].concat()))
    }
}

#[cfg(test)]
mod tests {
    use brine_sdk::map;
    use brine_sdk::testing::Host;

    use super::*;

    #[test]
    fn a_long_line_is_split_for_udp_and_a_long_tag_is_refused() {
        let host = Host::new(&syslog::MODULE).peer("udp://logs:514", &[]);
        let tagged = |length| Options(map! { "tag" => "t".repeat(length) });
        assert!(Label::read(&tagged(33)).is_err());

        let (options, line) = (tagged(32), "a".repeat(60_001));
        Label::read(&options).unwrap().send(&line, "logs", &options).unwrap();
        let sent = String::from_utf8(host.sent("udp://logs:514")).unwrap();
        let header = format!("<14>1 - - {} - - - ", "t".repeat(32));
        assert_eq!(Vec::from_iter(sent.split(&header).map(str::len)), [0, 60_000, 1]);
    }
}

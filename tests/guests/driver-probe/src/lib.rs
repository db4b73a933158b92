/// Hands the device interface to its caller, and dials only when asked to.
#[brine_sdk::driver]
mod probe {
    use std::time::Duration;

    use brine_sdk::device::{self, Credential, Escaping, Message, Request};
    use brine_sdk::driver::Driver;
    use brine_sdk::{Map, Result};

    pub struct Session {
        settings: Map,
        settled: u32,
    }

    impl Driver for Session {
        fn open(settings: Map) -> Result<Self> {
            Ok(Self { settings, settled: 0 })
        }

        fn alive(&mut self) -> bool {
            true
        }

        fn grains(&mut self) -> Result<Map> {
            Ok(Map::new())
        }

        fn settle(&mut self) -> bool {
            self.settled += 1;
            true
        }
    }

    /// Return what `open` was given.
    pub fn settings(session: &mut Session) -> Map {
        session.settings.clone()
    }

    /// Count how often this instance has been settled.
    pub fn settled(session: &mut Session) -> u32 {
        session.settled
    }

    /// Panic.
    pub fn crash() {
        panic!("as asked");
    }

    /// Send lines to a shell or a subsystem, and return the answer to each, which ends in `>`.
    pub fn talk(#[variadic] lines: Vec<String>, subsystem: Option<&str>) -> Result<Vec<String>> {
        let mut channel = subsystem.map_or_else(device::shell, device::subsystem)?;
        let exchange = |line: String| {
            channel.send(message(&line, Escaping::None).bytes("\n"))?;
            let mut answer = Vec::new();
            while !answer.ends_with(b"\n>") {
                match channel.receive(Duration::from_secs(60))? {
                    more if more.is_empty() => break,
                    more => answer.extend(more),
                }
            }
            Ok(String::from_utf8(answer)?)
        };
        lines.into_iter().map(exchange).collect()
    }

    /// Send a request, with Basic authentication.
    pub fn http(
        path: &str,
        #[default("")] body: &str,
        #[default("POST")] method: &str,
    ) -> Result<(u16, String)> {
        let request = Request::new(method, path).basic_authentication();
        let response = request.body(message(body, Escaping::Json)).send()?;
        Ok((response.status, response.text()?))
    }

    /// The words USER, PASSWORD and SECRET stand for the credentials.
    fn message(text: &str, escaping: Escaping) -> Message {
        let add = |message: Message, piece: &str| {
            let word = piece.trim_end();
            let credential = match word {
                "USER" => Credential::Username,
                "PASSWORD" => Credential::Password,
                "SECRET" => Credential::EnablePassword,
                _ => return message.bytes(piece),
            };
            message.credential(credential, escaping).bytes(&piece[word.len()..])
        };
        text.split_inclusive(' ').fold(Message::default(), add)
    }
}

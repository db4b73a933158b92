//! The `gpg` renderer: PGP messages in text or in data, each replaced by what it says.

use brine_value::Value;

use super::Document;
use crate::{Error, Host};

const PGP_BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const PGP_END: &str = "-----END PGP MESSAGE-----";

impl Document {
    pub(super) fn decrypt(&mut self, host: &mut dyn Host) -> Result<(), Error> {
        let mut decryption = Decryption { host, done: 0 };
        let outcome = match self.is_data {
            true => decryption.value(&mut self.data),
            false => decryption.text(&self.text).and_then(|plain| {
                self.text =
                    String::from_utf8(plain).map_err(|_| "the decrypted text is not UTF-8")?;
                Ok(())
            }),
        };
        outcome.map_err(|message| {
            let failed = self.text.match_indices(PGP_BEGIN).nth(decryption.done);
            let before = &self.text[..failed.map_or(0, |(at, _)| at)];
            self.error_at(before.matches('\n').count() + 1, message)
        })
    }
}

struct Decryption<'a> {
    host: &'a mut dyn Host,
    /// The messages decrypted so far, which tells which one failed.
    done: usize,
}

impl Decryption<'_> {
    fn value(&mut self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::List(items) => items.iter_mut().try_for_each(|item| self.value(item))?,
            Value::Map(map) => map.values_mut().try_for_each(|item| self.value(item))?,
            Value::Str(text) if text.contains(PGP_BEGIN) => {
                let mut plain = self.text(text)?;
                while plain.pop_if(|byte| *byte == b'\n').is_some() {}
                *value = String::from_utf8(plain)
                    .map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Str);
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, mut rest: &str) -> Result<Vec<u8>, String> {
        let mut plain = Vec::new();
        while let Some(start) = rest.find(PGP_BEGIN) {
            let length = rest[start..].find(PGP_END).ok_or("this PGP message has no END line")?;
            let (message, after) = rest[start..].split_at(length + PGP_END.len());
            // Messages are often written on one line with `\n`, or indented as YAML.
            let message = message.replace("\\n", "\n");
            let lines: Vec<&str> = message.lines().map(str::trim).collect();
            plain.extend(rest[..start].bytes());
            plain.extend(self.host.decrypt(&lines.join("\n"))?);
            self.done += 1;
            rest = after;
        }
        plain.extend(rest.bytes());
        Ok(plain)
    }
}

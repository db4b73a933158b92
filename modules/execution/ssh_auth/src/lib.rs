//! The `ssh_auth` states.

mod file;
mod key;

/// The states `ssh_auth.*`: the public keys with which a user may log in.
#[brine_sdk::module(requests = [
    "write:/",
    "fileserver:*",
    "config:cachedir",
    "call:cp.get_url",
    "run:getent passwd <user>",
])]
mod ssh_auth {
    use brine_common::arguments::texts;
    use brine_files::source::Request;
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Context, Map, Result, Value, ensure, map};

    use crate::file::{AuthorizedKeys, Change};
    use crate::key::Key;

    /// Keep a key, or those in the file `source`, in a user's authorized_keys. `name` is the key alone
    /// or a whole line. `config` is relative to the home, and may hold %u and %h.
    #[function(state)]
    pub fn present(
        name: &str,
        run: Run,
        user: &str,
        #[default("ssh-rsa")] enc: &str,
        #[default("")] comment: &str,
        #[default(None)] source: &Value,
        #[default(None)] options: &Value,
        #[default(".ssh/authorized_keys")] config: &str,
        _fingerprint_hash_type: Option<&str>,
    ) -> Result<Outcome> {
        let (label, mut keys) = wanted(name, enc, source, &run)?;
        let (mut file, mut change) = (AuthorizedKeys::open(user, config)?, Change::None);
        for key in &mut keys {
            key.fill_in(&texts(options).join(","), comment)?;
            change = change.max(file.add(key));
        }
        let subject = format!("The authorized host key {label}");
        let (verb, changed) = match change {
            Change::None => {
                return Ok(Outcome::unchanged(format!(
                    "{subject} is already present for user {user}"
                )));
            }
            Change::Added => ("added", "New"),
            Change::Updated => ("updated", "Updated"),
        };
        if run.test {
            return Ok(Outcome::would_change(
                format!("Key {label} for user {user} is set to be {verb}"),
                Map::new(),
            ));
        }
        file.save().context("Failed to add the ssh key")?;
        Ok(Outcome::changed(
            format!("{subject} for user {user} was {verb}"),
            map! { label => changed },
        ))
    }

    /// Keep a key, or those in the file `source`, out of a user's authorized_keys, whatever its
    /// comment and options.
    #[function(state)]
    pub fn absent(
        name: &str,
        run: Run,
        user: &str,
        #[default("ssh-rsa")] enc: &str,
        _comment: Option<&str>,
        #[default(None)] source: &Value,
        _options: Option<Value>,
        #[default(".ssh/authorized_keys")] config: &str,
        _fingerprint_hash_type: Option<&str>,
    ) -> Result<Outcome> {
        let (label, keys) = wanted(name, enc, source, &run)?;
        let mut file = AuthorizedKeys::open(user, config)?;
        Ok(match (file.remove(&keys), run.test) {
            (false, true) => Outcome::unchanged("Key is already absent"),
            (false, false) => Outcome::unchanged("Key not present"),
            (true, true) => Outcome::would_change(
                format!("Key {label} for user {user} is set for removal"),
                Map::new(),
            ),
            (true, false) => file
                .save()
                .map(|()| Outcome::changed("Key removed", map! { label => "Removed" }))?,
        })
    }

    /// The keys, and what the outcome calls them.
    fn wanted(name: &str, kind: &str, source: &Value, run: &Run) -> Result<(String, Vec<Key>)> {
        if !source.is_truthy() {
            let key = Key::given(name, kind)?;
            return Ok((key.data.clone(), vec![key]));
        }
        let source = Request::unverified(source, &run.saltenv).find("")?;
        let (text, mut keys) = (source.text()?, Vec::new());
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim))
        {
            if !line.is_empty() && !line.starts_with('#') {
                keys.push(
                    Key::given(line, kind)
                        .with_context(|| format!("{}, line {number}", source.shown()))?,
                );
            }
        }
        ensure!(!keys.is_empty(), "{} holds no key", source.shown());
        Ok((name.to_owned(), keys))
    }
}

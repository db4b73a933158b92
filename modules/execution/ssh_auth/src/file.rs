//! A user's `authorized_keys`.

use brine_files::accounts::User;
use brine_files::document::Document;
use brine_files::path::{child, dirname, normpath, real};
use brine_files::permissions::with_mode;
use brine_files::walk::probe;
use brine_sdk::files::{self, Attributes};
use brine_sdk::{Context, Result, ensure};

use crate::key::Key;

pub struct AuthorizedKeys<'a> {
    name: &'a str,
    /// With the file's path. An earlier state may be about to add the user.
    user: Option<(User, String)>,
    document: Document,
    lines: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    Added,
    Updated,
}

impl<'a> AuthorizedKeys<'a> {
    pub fn open(name: &'a str, config: &str) -> Result<Self> {
        let Some(user) = User::find(name)? else {
            return Ok(Self {
                name,
                user: None,
                document: Document::decode(b""),
                lines: Vec::new(),
            });
        };
        let expand = |part: &str| part.replace("%u", name).replace("%h", &user.home);
        let config = config.split("%%").map(expand).collect::<Vec<_>>().join("%");
        let path = normpath(&child(&user.home, &config));
        refuse_foreign_link(&user, &path)?;
        let document = Document::open_or_blank(&path)?;
        Ok(Self { name, user: Some((user, path)), lines: document.lines(), document })
    }

    pub fn add(&mut self, key: &Key) -> Change {
        let mut change = Change::Added;
        for line in &mut self.lines {
            match Key::parse(line).filter(|found| found.data == key.data) {
                None => {}
                Some(found) if found == *key && change == Change::Added => change = Change::None,
                Some(found) if found == *key => {}
                Some(_) => (*line, change) = (key.to_string(), Change::Updated),
            }
        }
        self.lines.extend((change == Change::Added).then(|| key.to_string()));
        change
    }

    /// Whether any of them was there.
    pub fn remove(&mut self, keys: &[Key]) -> bool {
        let is_listed = |found: Key| keys.iter().any(|key| key.data == found.data);
        self.lines.extract_if(.., |line| Key::parse(line).is_some_and(is_listed)).count() > 0
    }

    pub fn save(&self) -> Result<()> {
        let (user, path) =
            self.user.as_ref().with_context(|| format!("there is no user {}", self.name))?;
        let text = String::from_iter(self.lines.iter().flat_map(|line| [line, "\n"]));
        if files::exists(path)? {
            return files::write(path, self.document.encode(&text));
        }
        let owners = Attributes {
            user: Some(user.uid.to_string()),
            group: Some(user.gid.to_string()),
            mode: None,
        };
        let folder = match path.starts_with(&child(&user.home, "")) {
            true => {
                ensure!(files::exists(&user.home)?, "the home {} does not exist", user.home);
                with_mode(&owners, Some(0o700))
            }
            // It may hold other users' keys too.
            false => Attributes::with_mode(0o755),
        };
        files::create_dir_all(&dirname(path), &folder)?;
        files::write_with(path, text, &with_mode(&owners, Some(0o600)))
    }
}

/// Users own their homes, and could link the file to another's, such as root's.
fn refuse_foreign_link(user: &User, path: &str) -> Result<()> {
    let Some(below) = path.strip_prefix(&child(&user.home, "")) else {
        return Ok(());
    };
    let target = real(path)?;
    if target != child(&real(&user.home)?, below) {
        let found = probe(&target, true)?.or(probe(&dirname(&target), true)?);
        let is_own = found.is_some_and(|found| found.uid == user.uid);
        ensure!(is_own, "{path} leads to {target}, which is not the user's");
    }
    Ok(())
}

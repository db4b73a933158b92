//! A user's `authorized_keys`.

use brine_accounts::{Account, User};
use brine_files::listing::Listing;
use brine_files::path::{child, dirname, normpath, real};
use brine_files::permissions::with_mode;
use brine_files::walk::probe;
use brine_sdk::files::{self, Attributes};
use brine_sdk::{Context, Result, ensure};

use crate::key::Key;

pub struct AuthorizedKeys<'a> {
    name: &'a str,
    /// An earlier state may be about to add the user.
    found: Option<(User, Listing)>,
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
            return Ok(Self { name, found: None });
        };
        let expand = |part: &str| part.replace("%u", name).replace("%h", &user.home);
        let config = config.split("%%").map(expand).collect::<Vec<_>>().join("%");
        let path = normpath(&child(&user.home, &config));
        refuse_foreign_link(&user, &path)?;
        Ok(Self { name, found: Some((user, Listing::open(&path)?)) })
    }

    pub fn add(&mut self, key: &Key) -> Change {
        let mut change = Change::Added;
        let Some((_, file)) = &mut self.found else { return change };
        for line in &mut file.lines {
            match Key::parse(line).filter(|found| found.data == key.data) {
                None => {}
                Some(found) if found == *key && change == Change::Added => change = Change::None,
                Some(found) if found == *key => {}
                Some(_) => (*line, change) = (key.to_string(), Change::Updated),
            }
        }
        file.lines.extend((change == Change::Added).then(|| key.to_string()));
        change
    }

    /// Whether any of them was there.
    pub fn remove(&mut self, keys: &[Key]) -> bool {
        let Some((_, file)) = &mut self.found else { return false };
        let is_listed = |found: Key| keys.iter().any(|key| key.data == found.data);
        file.lines.extract_if(.., |line| Key::parse(line).is_some_and(is_listed)).count() > 0
    }

    pub fn save(&self) -> Result<()> {
        let (user, file) =
            self.found.as_ref().with_context(|| format!("there is no user {}", self.name))?;
        let path = &file.path;
        if files::exists(path)? {
            return files::write(path, file.content());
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
        files::write_with(path, file.content(), &with_mode(&owners, Some(0o600)))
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

//! The `hosts` module.

mod file;
#[cfg(test)]
mod tests;

/// Names and addresses in /etc/hosts.
#[brine_sdk::module(requests = ["config:hosts.file", "write:/etc/hosts"])]
mod hosts {
    use std::net::IpAddr;

    use brine_sdk::{Map, Result, Value, ensure, map};

    use crate::file::{Entry, HostsFile};

    /// Return each address's names and comment, and the lines that are only a comment.
    #[function(read_only)]
    pub fn list_hosts() -> Result<Map> {
        let (mut listing, mut comments) = (Map::new(), 0..);
        for line in HostsFile::read()?.lines() {
            let Some(entry) = Entry::parse(&line) else {
                if line.trim().starts_with('#') {
                    let key = format!("comment-{}", comments.next().unwrap_or(0));
                    listing.insert(key.into(), vec![line.trim()].into());
                }
                continue;
            };
            let blank = || map! { "aliases" => Value::List(Vec::new()) }.into();
            if let Value::Map(host) = listing.entry((&entry.ip).into()).or_insert_with(blank) {
                host.extend(entry.comment().map(|text| ("comment".into(), text.into())));
                if let Some(Value::List(aliases)) = host.get_mut("aliases") {
                    aliases.extend(entry.names.iter().map(Value::from));
                }
            }
        }
        Ok(listing)
    }

    /// Return the first address that has the name `host`, or empty text.
    #[function(read_only)]
    pub fn get_ip(host: String) -> Result<String> {
        let file = HostsFile::read()?;
        let found = file.entries().find(|entry| entry.names.contains(&host));
        Ok(found.map(|entry| entry.ip).unwrap_or_default())
    }

    /// List an address's names.
    #[function(read_only)]
    pub fn get_alias(ip: &str) -> Result<Vec<String>> {
        Ok(HostsFile::read()?.names_of(ip))
    }

    /// Say whether an address has a name, or all in a list of names.
    #[function(read_only)]
    pub fn has_pair(ip: &str, alias: Value) -> Result<bool> {
        let names = get_alias(ip)?;
        let wanted = alias.as_list().unwrap_or(std::slice::from_ref(&alias));
        Ok(wanted.iter().all(|name| names.contains(&name.to_string())))
    }

    /// Give an address one more name.
    pub fn add_host(ip: &str, alias: &str) -> Result<bool> {
        let (ip, mut added) = (address(ip)?, names(alias)?);
        ensure!(!added.is_empty(), "the name is empty");
        let mut file = HostsFile::read()?;
        let present = file.names_of(ip);
        added.retain(|name| !present.contains(name));
        file.edit(ip, |entry| entry.names.append(&mut added));
        file.append(Entry::new(ip, added));
        file.save()
    }

    /// Replace an address's names with those in `alias`, parted by spaces. Empty text removes
    /// the address.
    pub fn set_host(ip: &str, alias: &str, comment: Option<&str>) -> Result<bool> {
        let (ip, mut names) = (address(ip)?, names(alias)?);
        let comment = comment.map(one_line).transpose()?;
        let mut fill = |entry: &mut Entry| {
            entry.names = std::mem::take(&mut names);
            comment.inspect(|comment| entry.set_comment(comment));
        };
        let (mut file, mut new) = (HostsFile::read()?, Entry::new(ip, Vec::new()));
        file.edit(ip, &mut fill);
        fill(&mut new);
        file.append(new);
        file.save()
    }

    /// Take a name from an address. A line goes with its last name.
    pub fn rm_host(ip: &str, alias: &str) -> Result<bool> {
        let mut file = HostsFile::read()?;
        file.edit(ip, |entry| entry.names.retain(|name| name != alias));
        file.save()
    }

    /// Set the comment after an address's names. False if the file does not have the address.
    pub fn set_comment(ip: &str, comment: &str) -> Result<bool> {
        let (comment, mut file, mut found) = (one_line(comment)?, HostsFile::read()?, false);
        file.edit(ip, |entry| {
            entry.set_comment(comment);
            found = true;
        });
        Ok(file.save()? && found)
    }

    fn address(ip: &str) -> Result<&str> {
        let (plain, zone) = ip.split_once('%').unwrap_or((ip, ""));
        let is_zone = zone.chars().all(|c| c.is_ascii_graphic() && c != '#');
        ensure!(is_zone && plain.parse::<IpAddr>().is_ok(), "{ip:?} is no IP address");
        Ok(ip)
    }

    fn names(alias: &str) -> Result<Vec<String>> {
        ensure!(!alias.contains('#'), "a name cannot hold #, which starts a comment");
        Ok(one_line(alias)?.split_whitespace().map(str::to_owned).collect())
    }

    fn one_line(text: &str) -> Result<&str> {
        let is_plain = !text.contains(|c: char| c.is_control() && c != '\t');
        ensure!(is_plain, "{text:?} has a line break or another control character");
        Ok(text)
    }
}

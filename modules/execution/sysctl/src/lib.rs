//! The `sysctl` module, and its state.

/// The kernel's parameters, now and after a boot.
#[brine_sdk::module(requests = ["write:/proc/sys", "write:/etc", "read:/run/systemd/system"])]
mod sysctl {
    use brine_files::listing::Listing;
    use brine_files::path::dirname;
    use brine_sdk::files::{self, Attributes};
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Context, Map, Result, Value, ensure, map};

    const UPDATED: &str = "Updated";
    const HEADING: [&str; 3] = ["#", "# Kernel sysctl configuration", "#"];

    /// Return a parameter's value.
    ///
    ///     brine '*' sysctl.get net.ipv4.ip_forward
    #[function(read_only)]
    pub fn get(name: &str) -> Result<String> {
        Ok(files::read_to_string(&path_of(name)?)?.trim_end().to_owned())
    }

    /// Set a parameter until the next boot.
    pub fn assign(name: &str, value: &str) -> Result<Map> {
        ensure!(!value.contains(['\n', '\r']), "a value has one line");
        files::write(&path_of(name)?, format!("{value}\n"))?;
        Ok(map! { name => value })
    }

    /// Set a parameter now, and in the file `config`. Return Updated, or Already set.
    pub fn persist(name: &str, value: &str, config: Option<&str>) -> Result<&'static str> {
        let (is_live, edit) = (is_same(&get(name)?, value), edited(name, value, config)?);
        // First, so that a value that the kernel refuses does not reach the file.
        if !is_live {
            assign(name, value)?;
        }
        if let Some(file) = &edit {
            files::create_dir_all(&dirname(&file.path), &Attributes::default())?;
            files::write(&file.path, file.content())?;
        }
        Ok(if is_live && edit.is_none() { "Already set" } else { UPDATED })
    }

    /// Return the file that `persist` writes unless it is given another.
    #[function(read_only)]
    pub fn default_config() -> Result<&'static str> {
        let has_systemd = files::exists("/run/systemd/system")?;
        Ok(if has_systemd { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" })
    }

    /// Keep a parameter at a value, now and in the file `config`.
    #[function(state)]
    pub fn present(name: &str, run: Run, value: Value, config: Option<&str>) -> Result<Outcome> {
        let text = value.to_string();
        let is_set = Outcome::unchanged(format!("Sysctl value {name} = {text} is already set"));
        if run.test {
            let plan = format!("Sysctl option {name} set to be changed to {text}");
            // An earlier state may be about to load the driver that has it.
            let is_live = get(name).is_ok_and(|live| is_same(&live, &text));
            let comment = match edited(name, &text, config)? {
                _ if !is_live => plan,
                None => return Ok(is_set),
                Some(_) => format!(
                    "Sysctl value is currently set on the running system but not in a config file. {plan} in config file."
                ),
            };
            return Ok(Outcome::would_change(comment, Map::new()));
        }
        let done =
            persist(name, &text, config).context(format!("Failed to set {name} to {text}"))?;
        let comment = format!("Updated sysctl value {name} = {text}");
        Ok(if done == UPDATED { Outcome::changed(comment, map! { name => value }) } else { is_set })
    }

    /// The configuration file with this setting. `None` if it is right as it is.
    fn edited(name: &str, value: &str, config: Option<&str>) -> Result<Option<Listing>> {
        ensure!(!value.contains(['\n', '\r']), "a value has one line");
        let mut file = Listing::open(config.unwrap_or(default_config()?))?;
        if !files::exists(&file.path)? {
            file.lines.extend(HEADING.map(str::to_owned));
        }
        let (setting, mut is_listed) = (format!("{name} = {value}"), false);
        for line in &mut file.lines {
            if let Some((_, found)) = line.split_once('=').filter(|(key, _)| key.trim() == name) {
                is_listed = true;
                if !is_same(found, value) {
                    line.clone_from(&setting);
                }
            }
        }
        file.lines.extend((!is_listed).then_some(setting));
        Ok(file.is_edited().then_some(file))
    }

    fn is_same(one: &str, other: &str) -> bool {
        one.split_whitespace().eq(other.split_whitespace())
    }

    /// Dots part the steps and a slash stands for a dot, unless a slash comes first.
    fn path_of(name: &str) -> Result<String> {
        let steps: Vec<_> = match name.find(['.', '/']).map(|first| &name[first..=first]) {
            Some("/") => name.split('/').map(str::to_owned).collect(),
            _ => name.split('.').map(|step| step.replace('/', ".")).collect(),
        };
        let path = format!("/proc/sys/{}", steps.join("/"));
        let is_plain = steps.iter().all(|step| !matches!(step.as_str(), "" | "." | ".."));
        ensure!(is_plain && files::exists(&path)?, "sysctl {name} does not exist");
        Ok(path)
    }
}

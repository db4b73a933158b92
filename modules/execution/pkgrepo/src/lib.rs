//! The `pkgrepo` states.

mod apt;
mod keyring;
mod keyserver;
mod plan;
mod yum;

/// The states `pkgrepo.*`: where apt and dnf get their packages.
#[brine_sdk::module(requests = [
    "write:/",
    "fileserver:*",
    "grains:os_family",
    "call:cp.get_url",
    "call:pkg.refresh_db",
])]
mod pkgrepo {
    use brine_common::arguments::texts;
    use brine_files::source::Request;
    use brine_sdk::calls::Call;
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Context, Map, Result, Value, ensure, grains, map};

    use crate::plan::Plan;
    use crate::{apt, keyring, keyserver, yum};

    /// Keep a repository among those of apt or dnf. For apt, `name` is its line, such as
    /// `deb https://example.com/apt stable main`, and its key goes where `signed-by` says.
    /// For dnf, `name` is its id.
    #[function(state)]
    pub fn managed(
        name: &str,
        run: Run,
        humanname: Option<&str>,
        enabled: Option<bool>,
        disabled: Option<bool>,
        file: Option<&str>,
        #[default(false)] clean_file: bool,
        #[default(true)] refresh: bool,
        #[default(true)] refresh_db: bool,
        dist: Option<&str>,
        #[default(None)] comps: &Value,
        #[default(None)] architectures: &Value,
        signedby: Option<&str>,
        #[default(None)] key_url: &Value,
        key_text: Option<&str>,
        #[default(None)] keyid: &Value,
        keyserver: Option<&str>,
        #[default(true)] allow_insecure_key: bool,
        _aptkey: Option<bool>,
        #[default(None)] comments: &Value,
        #[default(None)] baseurl: Value,
        mirrorlist: Option<&str>,
        metalink: Option<&str>,
        #[default(None)] gpgcheck: Value,
        #[default(None)] repo_gpgcheck: Value,
        #[default(None)] gpgkey: Value,
        priority: Option<&str>,
        #[default(None)] exclude: Value,
        #[default(None)] includepkgs: Value,
        metadata_expire: Option<&str>,
        failovermethod: Option<&str>,
        #[default(None)] module_hotfixes: Value,
        #[default(None)] skip_if_unavailable: Value,
        #[default(None)] sslverify: Value,
        sslcacert: Option<&str>,
        sslclientcert: Option<&str>,
        sslclientkey: Option<&str>,
        #[default(None)] enabled_metadata: Value,
        _gpgautoimport: Option<bool>,
    ) -> Result<Outcome> {
        ensure!(enabled.and(disabled).is_none(), "Only one of enabled/disabled is allowed");
        let is_enabled = enabled.unwrap_or(disabled != Some(true));
        let (is_apt, comments) = (is_apt()?, texts(comments));
        let plan = if is_apt {
            let mut entry = apt::Entry::given(name)?;
            entry.is_enabled &= is_enabled;
            entry.amend(dist, comps, architectures, signedby, &comments)?;
            let mut plan = entry.provide(file, clean_file)?;
            let mut key = key(key_url, key_text, allow_insecure_key, &run)?;
            if key.is_none() && keyid.is_truthy() {
                let server = keyserver.context("keyid needs keyserver")?;
                key = Some(keyserver::keys(&texts(keyid), server, &entry.keyring())?);
            }
            if let Some(key) = key {
                keyring::provide(&mut plan, &entry.keyring(), key)?;
            }
            plan
        } else {
            let options = map! {
                "name" => humanname.unwrap_or(name), "enabled" => is_enabled, "baseurl" => baseurl,
                "mirrorlist" => mirrorlist, "metalink" => metalink, "gpgcheck" => gpgcheck,
                "repo_gpgcheck" => repo_gpgcheck, "gpgkey" => gpgkey, "priority" => priority,
                "exclude" => exclude, "includepkgs" => includepkgs,
                "metadata_expire" => metadata_expire, "failovermethod" => failovermethod,
                "module_hotfixes" => module_hotfixes, "skip_if_unavailable" => skip_if_unavailable,
                "sslverify" => sslverify, "sslcacert" => sslcacert,
                "sslclientcert" => sslclientcert, "sslclientkey" => sslclientkey,
                "enabled_metadata" => enabled_metadata,
            };
            yum::provide(name, &options, &comments, file, clean_file)?
        };
        if plan.is_empty() {
            return Ok(Outcome::unchanged(format!("Package repo '{name}' already configured")));
        }
        let changes = plan.changes(name);
        if run.test {
            return Ok(Outcome::would_change(
                format!("Package repo '{name}' would be configured."),
                changes,
            ));
        }
        // dnf fetches a new repository's list by itself.
        Ok(match carry_out(&plan, is_apt && refresh && refresh_db) {
            Ok(()) => Outcome::changed(format!("Configured package repo '{name}'"), changes),
            Err(error) => Outcome {
                changes,
                ..Outcome::failed(format!("Failed to configure repo '{name}': {error}"))
            },
        })
    }

    /// Keep a repository, named as for `managed`, out of every file. A file goes with its last one.
    #[function(state)]
    pub fn absent(name: &str, run: Run, keyid: Option<&str>) -> Result<Outcome> {
        let is_apt = is_apt()?;
        let plan = if is_apt { apt::Entry::given(name)?.remove()? } else { yum::remove(name)? };
        if plan.is_empty() {
            return Ok(Outcome::unchanged(format!("Package repo {name} is absent")));
        }
        ensure!(
            keyid.is_none(),
            "Salt has keyid, but Brine removes no key; use file.absent on its keyring"
        );
        if run.test {
            return Ok(Outcome::would_change(
                format!("Package repo '{name}' will be removed."),
                Map::new(),
            ));
        }
        carry_out(&plan, is_apt)?;
        Ok(Outcome::changed(format!("Removed repo {name}"), map! { "repo" => name }))
    }

    fn key(
        url: &Value,
        text: Option<&str>,
        allow_insecure: bool,
        run: &Run,
    ) -> Result<Option<Vec<u8>>> {
        if !url.is_truthy() {
            return Ok(text.map(Vec::from));
        }
        ensure!(text.is_none(), "You may not use both \"key_url\" and \"key_text\" argument.");
        let is_insecure = texts(url).iter().any(|url| url.starts_with("http:"));
        ensure!(
            allow_insecure || !is_insecure,
            "key_url uses http, which allow_insecure_key forbids"
        );
        Request::unverified(url, &run.saltenv).find("")?.bytes().map(Some).context("key_url")
    }

    fn carry_out(plan: &Plan, refresh: bool) -> Result<()> {
        plan.carry_out()?;
        if refresh {
            Call::new("pkg.refresh_db").run::<Value>()?;
        }
        Ok(())
    }

    fn is_apt() -> Result<bool> {
        Ok(grains::get::<String>("os_family")?.is_some_and(|family| family == "Debian"))
    }
}

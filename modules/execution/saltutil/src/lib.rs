//! The `saltutil` module.

/// See and end a minion's jobs, and refresh its pillar, grains and modules.
#[brine_sdk::module(requests = ["minion:jobs", "minion:kill", "minion:refresh"])]
mod saltutil {
    use brine_sdk::minion::{self, Job, Stale};
    use brine_sdk::value::glob;
    use brine_sdk::{Map, Result, Value, ensure, map};

    const SIGINT: u8 = 2;
    const SIGKILL: u8 = 9;
    const SIGTERM: u8 = 15;

    /// List the jobs that are running.
    #[function(read_only, immediate)]
    pub fn running() -> Result<Vec<Map>> {
        is_running("*")
    }

    /// List the running jobs whose function matches a glob.
    ///
    ///     brine '*' saltutil.is_running 'pkg.*'
    #[function(read_only, immediate)]
    pub fn is_running(fun: &str) -> Result<Vec<Map>> {
        let is_wanted = |job: &Job| !job.queued && glob::matches(fun, &job.function);
        Ok(minion::jobs()?.into_iter().filter(is_wanted).map(describe).collect())
    }

    /// Describe a job that is running or queued. The answer is empty if there is none.
    #[function(read_only, immediate)]
    pub fn find_job(jid: &str) -> Result<Map> {
        Ok(find(jid)?.map(describe).unwrap_or_default())
    }

    /// Show what waits for each returner: records, bytes, the oldest, drops and the last error.
    #[function(read_only, immediate)]
    pub fn returner_backlog() -> Result<Map> {
        minion::backlog()
    }

    /// End a job, and the programs that it started.
    ///
    ///     brine '*' saltutil.kill_job 20260314093000123456
    #[function(immediate)]
    pub fn kill_job(jid: &str) -> Result<String> {
        signal_job(jid, SIGKILL)
    }

    /// End a job, as kill_job does.
    #[function(immediate)]
    pub fn term_job(jid: &str) -> Result<String> {
        signal_job(jid, SIGTERM)
    }

    /// End a job, as kill_job does. A job is no process, so the signal must be 2, 9 or 15.
    #[function(immediate)]
    pub fn signal_job(jid: &str, sig: u8) -> Result<String> {
        let ends = [SIGINT, SIGKILL, SIGTERM].contains(&sig);
        ensure!(ends, "a job is no process, and can only be ended: give signal 2, 9 or 15");
        Ok(match find(jid)? {
            Some(job) => end(&job, sig)?.unwrap_or_default(),
            None => String::new(),
        })
    }

    /// End every job, running or queued.
    #[function(immediate)]
    pub fn kill_all_jobs() -> Result<Vec<String>> {
        end_all(SIGKILL)
    }

    /// End every job, as kill_all_jobs does.
    #[function(immediate)]
    pub fn term_all_jobs() -> Result<Vec<String>> {
        end_all(SIGTERM)
    }

    /// Fetch the pillar anew. This always waits until it has arrived.
    #[function(alias = "pillar_refresh")]
    pub fn refresh_pillar(
        #[default(false)] _wait: bool,
        #[default(30)] _timeout: f64,
        #[default(true)] _clean_cache: bool,
    ) -> Result<bool> {
        minion::refresh(Stale::Pillar).map(|()| true)
    }

    /// Gather the grains anew, and report them to the master.
    pub fn refresh_grains(
        #[default(true)] refresh_pillar: bool,
        #[default(false)] _clean_pillar_cache: bool,
    ) -> Result<bool> {
        minion::refresh(Stale::Grains)?;
        if refresh_pillar {
            minion::refresh(Stale::Pillar)?;
        }
        Ok(true)
    }

    /// Ask the master for the newest set of modules.
    pub fn refresh_modules(#[default(true)] _async: bool) -> Result<bool> {
        minion::refresh(Stale::Modules).map(|()| true)
    }

    /// Refresh the modules. The list of files copied from salt://_modules is empty, since modules
    /// come from the master's registry.
    #[function(alias = "sync_states", alias = "sync_returners", alias = "sync_proxymodules")]
    pub fn sync_modules(
        _saltenv: Option<&str>,
        #[default(true)] _refresh: bool,
    ) -> Result<Vec<Value>> {
        minion::refresh(Stale::Modules).map(|()| Vec::new())
    }

    /// Refresh the grains, and then the pillar. No file is copied, so the list is empty.
    pub fn sync_grains(
        _saltenv: Option<&str>,
        #[default(true)] refresh: bool,
        #[default(false)] clean_pillar_cache: bool,
    ) -> Result<Vec<Value>> {
        refresh_grains(refresh, clean_pillar_cache).map(|_| Vec::new())
    }

    /// Refresh the modules, the grains and the pillar.
    pub fn sync_all(
        saltenv: Option<&str>,
        #[default(true)] refresh: bool,
        #[default(false)] clean_pillar_cache: bool,
    ) -> Result<Map> {
        Ok(map! {
            "modules" => sync_modules(saltenv, refresh)?,
            "grains" => sync_grains(saltenv, refresh, clean_pillar_cache)?,
        })
    }

    fn find(jid: &str) -> Result<Option<Job>> {
        Ok(minion::jobs()?.into_iter().find(|job| job.jid == jid))
    }

    /// `None` if the job ended by itself in the meantime.
    fn end(Job { jid, pid, .. }: &Job, signal: u8) -> Result<Option<String>> {
        Ok(minion::kill(jid)?.then(|| format!("Signal {signal} sent to job {jid} at pid {pid}")))
    }

    fn end_all(signal: u8) -> Result<Vec<String>> {
        let mut jobs = minion::jobs()?;
        // A queued job would start in the place that a running one leaves.
        jobs.sort_by_key(|job| !job.queued);
        jobs.iter().filter_map(|job| end(job, signal).transpose()).collect()
    }

    fn describe(job: Job) -> Map {
        let mut description = map! {
            "pid" => job.pid,
            "fun" => job.function,
            "arg" => job.arguments,
            "tgt" => job.target,
            "jid" => job.jid,
            "ret" => "",
            "tgt_type" => job.target_type,
            "user" => job.user,
        };
        if job.queued {
            description.insert("queued".into(), true.into());
        }
        description
    }
}

//! The `schedule` module. The host keeps the time, and checks each job as it is stored.

/// List, add and change the jobs that a minion runs by the clock.
#[brine_sdk::module(requests = ["minion:schedule"])]
mod schedule {
    use brine_sdk::{Map, Result, Value, ensure, map, minion};

    /// The key that switches the whole schedule on or off.
    const SWITCH: &str = "enabled";

    /// List the scheduled jobs: all, or those `where` is `opts` or `pillar`.
    #[function(read_only, sensitive)]
    pub fn list(
        #[default(false)] show_all: bool,
        #[default(true)] show_disabled: bool,
        r#where: Option<&str>,
        #[default(true)] return_yaml: bool,
        #[default(false)] _offline: bool,
    ) -> Result<Value> {
        ensure!(matches!(r#where, None | Some("opts" | "pillar")), "`where` is opts or pillar");
        let mut listed = Map::new();
        for (name, mut entry) in minion::schedule()? {
            let mut wanted = show_all || !name.to_string().starts_with("__");
            if let Value::Map(job) = &mut entry {
                job.entry("enabled".into()).or_insert(true.into());
                job.insert("name".into(), name.clone());
                job.sort_by_cached_key(|option, _| option.to_string());
                wanted &= show_disabled || job["enabled"].is_truthy();
                wanted &=
                    r#where.is_none_or(|only| (only == "pillar") == (origin(job) == "pillar"));
            }
            listed.extend(wanted.then_some((name, entry)));
        }
        Ok(match return_yaml {
            true => {
                brine_yaml::dump(&map! { "schedule" => listed }.into(), &Default::default()).into()
            }
            false => listed.into(),
        })
    }

    /// Say whether the schedule is on, or return the job `name` if that is enabled.
    #[function(read_only, sensitive)]
    pub fn is_enabled(name: Option<&str>) -> Result<Value> {
        Ok(match name {
            Some(name) => find(name)?.filter(is_on).unwrap_or_default().into(),
            None => is_on(&minion::schedule()?).into(),
        })
    }

    /// Add a job, which is kept across restarts.
    ///
    ///     brine '*' schedule.add nightly function=state.apply cron='0 3 * * *' splay=600
    ///     brine '*' schedule.add tidy function=cmd.run job_args='["tidy --all"]' hours=1
    pub fn add(
        name: &str,
        #[default(false)] test: bool,
        #[keywords]
        #[sensitive]
        options: Map,
    ) -> Result<Map> {
        if find(name)?.is_some() {
            return Ok(refusal(format!("Job {name} already exists in schedule.")));
        }
        if test {
            return Ok(report(format!("Job: {name} would be added to schedule."), map! {}));
        }
        minion::set_schedule(name, Some(&as_configured(options)?.into()))?;
        Ok(report(format!("Added job: {name} to schedule."), map! { name => "added" }))
    }

    /// Change options of a job that was added. None removes an option.
    ///
    ///     brine '*' schedule.modify tidy hours=None cron=@daily
    pub fn modify(
        name: &str,
        #[default(false)] test: bool,
        #[keywords]
        #[sensitive]
        options: Map,
    ) -> Result<Map> {
        let old = match added(name)? {
            Ok(job) => job,
            Err(refusal) => return Ok(refusal),
        };
        let mut new = old.clone();
        new.extend(as_configured(options)?);
        new.retain(|_, value| !value.is_null());
        if new == old {
            return Ok(report(format!("Job {name} in correct state"), map! {}));
        }
        if test {
            return Ok(report(format!("Job: {name} would be modified in schedule."), map! {}));
        }
        minion::set_schedule(name, Some(&new.into()))?;
        Ok(report(format!("Modified job: {name} in schedule."), map! { name => "modified" }))
    }

    /// Delete a job that was added.
    pub fn delete(
        name: &str,
        #[default(false)] test: bool,
        #[default(true)] _persist: bool,
    ) -> Result<Map> {
        if let Err(refusal) = added(name)? {
            return Ok(refusal);
        }
        if test {
            return Ok(report(format!("Job: {name} would be deleted from schedule."), map! {}));
        }
        minion::set_schedule(name, None)?;
        Ok(report(format!("Deleted Job {name} from schedule."), map! { name => "removed" }))
    }

    /// Delete every job that was added.
    pub fn purge(#[default(false)] test: bool) -> Result<Map> {
        let (mut comments, mut changes) = (Vec::new(), Map::new());
        for (name, job) in minion::schedule()? {
            if job.as_map().is_some_and(|job| origin(job) == "added") {
                let mut deleted = delete(&name.to_string(), test, true)?;
                comments.extend(deleted.shift_remove("comment"));
                changes.extend((!test).then(|| (name, "removed".into())));
            }
        }
        Ok(report(comments, changes))
    }

    /// Let a job run, wherever it is defined.
    pub fn enable_job(name: &str) -> Result<Map> {
        switch_job(name, true)
    }

    /// Stop a job from running, wherever it is defined.
    pub fn disable_job(name: &str) -> Result<Map> {
        switch_job(name, false)
    }

    /// Switch the whole schedule on.
    pub fn enable() -> Result<Map> {
        minion::set_schedule(SWITCH, None)?;
        if !is_on(&minion::schedule()?) {
            minion::set_schedule(SWITCH, Some(&true.into()))?;
        }
        Ok(report("Enabled schedule on minion.", map! { "schedule" => "enabled" }))
    }

    /// Switch the whole schedule off. Beacons and the mine go on.
    pub fn disable() -> Result<Map> {
        minion::set_schedule(SWITCH, Some(&false.into()))?;
        Ok(report("Disabled schedule on minion.", map! { "schedule" => "disabled" }))
    }

    fn switch_job(name: &str, on: bool) -> Result<Map> {
        let Some(job) = find(name)? else {
            return Ok(missing(name));
        };
        let mut stored = match origin(&job) {
            "added" => options_of(job),
            // An earlier switch goes first, so that config and pillar have the word again.
            _ if on => minion::set_schedule(name, None).map(|()| Map::new())?,
            _ => Map::new(),
        };
        if find(name)?.is_some_and(|job| is_on(&job) != on) {
            stored.extend(map! { "enabled" => on });
            minion::set_schedule(name, Some(&stored.into()))?;
        }
        let word = if on { "Enabled" } else { "Disabled" };
        Ok(report(format!("{word} Job {name} in schedule."), map! { name => word.to_lowercase() }))
    }

    fn find(name: &str) -> Result<Option<Map>> {
        Ok(minion::schedule()?.get(name).and_then(Value::as_map).cloned())
    }

    /// The options of a job that this module may change, or else the answer that says why not.
    fn added(name: &str) -> Result<Result<Map, Map>> {
        Ok(match find(name)? {
            None => Err(missing(name)),
            Some(job) if origin(&job) == "added" => Ok(options_of(job)),
            Some(job) => Err(refusal(format!(
                "Job {name} comes from the {}; change it there, or use schedule.disable_job.",
                origin(&job)
            ))),
        })
    }

    /// Under the names that options have in config and pillar.
    fn as_configured(mut options: Map) -> Result<Map> {
        let lasts = options.shift_remove("persist").is_none_or(|persist| persist.is_truthy());
        ensure!(lasts, "Brine does not support `persist=False`: an added job is always kept");
        for (typed, configured) in [("job_args", "args"), ("job_kwargs", "kwargs")] {
            let value = options.shift_remove(typed);
            options.extend(value.map(|value| (configured.into(), value)));
        }
        Ok(options)
    }

    fn options_of(mut job: Map) -> Map {
        job.retain(|key, _| !matches!(key.as_str(), Some("origin" | "error")));
        job
    }

    fn origin(job: &Map) -> &str {
        job.get("origin").and_then(Value::as_str).unwrap_or_default()
    }

    fn is_on(options: &Map) -> bool {
        options.get(SWITCH).is_none_or(Value::is_truthy)
    }

    fn missing(name: &str) -> Map {
        refusal(format!("Job {name} does not exist."))
    }

    fn refusal(comment: String) -> Map {
        brine_sdk::set_retcode(1);
        map! { "comment" => comment, "result" => false, "changes" => map! {} }
    }

    fn report(comment: impl Into<Value>, changes: Map) -> Map {
        map! { "comment" => comment.into(), "result" => true, "changes" => changes }
    }
}

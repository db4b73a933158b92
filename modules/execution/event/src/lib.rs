//! The `event` module.

/// Send events to the master, which stamps them with this minion's id.
#[brine_sdk::module(requests = ["master:events", "grains:*", "config:saltenv", "config:pillarenv"])]
mod event {
    use brine_sdk::{Map, Result, Value, config, ensure, grains, map, master};

    /// Send an event. Keywords join `data`; with_grains is True, or a list of names.
    ///
    ///     brine '*' event.send myco/deploy/done '{version: 12}' took=31
    pub fn send(
        tag: &str,
        data: Option<Map>,
        preload: Option<Value>,
        #[default(false)] with_env: Value,
        #[default(false)] with_grains: Value,
        #[default(false)] with_pillar: Value,
        #[default(false)] with_env_opts: bool,
        #[keywords] kwargs: Map,
    ) -> Result<bool> {
        ensure!(!with_pillar.is_truthy(), "with_pillar is refused: pillar goes into no event");
        ensure!(!with_env.is_truthy(), "with_env is not supported: a module has no environment");
        let mut fields = Map::new();
        if with_grains.is_truthy() {
            let mut grains = grains::all()?;
            grains.retain(|name, _| with_grains.as_list().is_none_or(|names| names.contains(name)));
            fields.extend(map! { "grains" => grains });
        }
        if with_env_opts {
            fields.extend(map! {
                "saltenv" => config::get::<Option<String>>("saltenv")?.flatten().unwrap_or("base".into()),
                "pillarenv" => config::get::<Value>("pillarenv")?,
            });
        }
        fields.extend(kwargs.into_iter().chain(data.unwrap_or_default()));
        fire_master(fields.into(), tag, preload)
    }

    /// Send an event with any value as its data.
    ///
    ///     brine '*' event.fire_master '{version: 12}' myco/deploy/done
    pub fn fire_master(data: Value, tag: &str, preload: Option<Value>) -> Result<bool> {
        ensure!(
            preload.is_none(),
            "preload is refused: the fields around the data are the master's"
        );
        master::send_event(tag, &data).map(|()| true)
    }
}

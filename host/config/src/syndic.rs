//! A master's place in a tree of masters: the one above it, and the syndics below.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use brine_model::MinionId;
use brine_value::{Value, glob};

use crate::settings::{Settings, texts};
use crate::{Error, MasterAddress, MasterEntry};

/// What makes a master a syndic.
#[derive(Clone)]
pub struct UpperMaster {
    pub entry: MasterEntry,
    /// `None` takes the port that it announces.
    pub publish_port: Option<u16>,
    /// The syndic's id there. `None` takes the machine's name.
    pub id: Option<MinionId>,
    pub longest_pause: Duration,
}

/// The syndics that a master takes, each with globs for the ids that it may speak for.
#[derive(Clone, Default)]
pub struct Enrolment(BTreeMap<MinionId, Vec<String>>);

impl UpperMaster {
    pub(crate) fn read(settings: &mut Settings, folder: &Path) -> Result<Option<Self>, Error> {
        let port = settings.port("syndic_master_port")?.unwrap_or(4506);
        let publish_port = settings.port("syndic_master_publish_port")?;
        let finger = settings.with("syndic_finger", |finger| {
            finger.is_truthy().then(|| finger.to_string().parse()).transpose()
        })?;
        let address = settings.with("syndic_master", |value| {
            match value.is_truthy().then(|| MasterAddress::parse_list(value, port)).transpose()? {
                Some(list) if list.len() > 1 => Err("a syndic has one upper master".to_owned()),
                list => Ok(list.into_iter().flatten().next()),
            }
        })?;
        // Salt guesses with these how long answers take. Here it is known who is to answer.
        settings.allow(&["syndic_wait", "syndic_event_forward_timeout"]);
        let Some(address) = address.flatten() else {
            return Ok(None);
        };
        let id = match settings.parsed("id")? {
            // Where Salt keeps it.
            None => Settings::load(folder, "minion")?.parsed("id")?,
            id => id,
        };
        let longest_pause = Duration::from_millis(settings.number("recon_max", 10_000)?.max(100));
        let entry = MasterEntry { address, finger: finger.flatten() };
        Ok(Some(Self { entry, publish_port, id, longest_pause }))
    }
}

impl Enrolment {
    pub(crate) fn read(settings: &mut Settings) -> Result<Self, Error> {
        let enrolment = settings.with("syndics", Self::parse)?.unwrap_or_default();
        match (settings.or("order_masters", false)?, enrolment.0.is_empty()) {
            (false, false) => Err(settings.error("syndics", "this needs `order_masters: True`")),
            _ => Ok(enrolment),
        }
    }

    fn parse(value: &Value) -> Result<Self, String> {
        let Value::Map(syndics) = value else {
            return Err("expected each syndic's id with its minions, as in {dc1: ['web*']}".into());
        };
        let read = |(id, globs): (&Value, &Value)| {
            let id = id.to_string().parse::<MinionId>().map_err(|error| error.to_string())?;
            let globs = texts(globs).map_err(|problem| format!("{id}: {problem}"))?;
            Ok((id, globs))
        };
        syndics.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_syndic(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub fn covers(&self, syndic: &MinionId, minion: &str) -> bool {
        self.0.get(syndic).into_iter().flatten().any(|pattern| glob::matches(pattern, minion))
    }

    pub fn syndics(&self) -> impl Iterator<Item = &MinionId> {
        self.0.keys()
    }
}

//! The mine: what minions put aside for each other.

use anyhow::{Context, Result, bail, ensure};
use brine_model::MinionId;
use brine_protocol::operator::Presence;
use brine_protocol::{MAX_RESULT_BYTES, Packed};
use brine_target::{Expression, Kind, Target};
use brine_value::Value;

use crate::Master;
use crate::store::{MineEntry, MineRow};

/// For each minion.
const MAX_ENTRIES: usize = 256;
const MAX_BYTES: usize = 4 << 20;
const MAX_NAME_BYTES: usize = 255;
const MAX_READERS_BYTES: usize = 16 << 10;

impl Master {
    pub async fn set_mine(&self, minion: &MinionId, entries: &Packed, clear: bool) -> Result<()> {
        let too_much =
            || format!("a minion may have {MAX_ENTRIES} entries and {MAX_BYTES} bytes in the mine");
        ensure!(entries.0.len() <= 2 * MAX_BYTES, too_much());
        self.pace(minion, entries.0.len()).await;
        let Value::Map(entries) = entries.unpack()? else { bail!("the entries are no mapping") };
        ensure!(entries.len() <= MAX_ENTRIES, too_much());
        let read = |(name, entry): (&Value, &Value)| {
            let name = name.to_string();
            ensure!(name.len() <= MAX_NAME_BYTES, "a name has {MAX_NAME_BYTES} bytes at most");
            let entry = (!entry.is_null()).then(|| self.read_entry(entry)).transpose();
            let entry = entry.with_context(|| format!("the allow_tgt of '{name}'"))?;
            Ok((name, entry))
        };
        let entries = entries.iter().map(read).collect::<Result<_>>()?;
        let limits = (MAX_ENTRIES, MAX_BYTES);
        ensure!(self.store.set_mine(minion.clone(), entries, clear, limits).await?, too_much());
        Ok(())
    }

    /// A map from ids to values.
    pub async fn get_mine(
        &self,
        reader: &MinionId,
        target: &Expression,
        name: String,
    ) -> Result<Packed> {
        let rows = self.read_mine(Some(reader), target, Some(name)).await?;
        Ok(Packed::by_minion(rows.into_iter().map(|row| (row.minion, row.entry.value)).collect()))
    }

    /// Without a name, all entries without their values. An operator is no `reader`, and sees all.
    pub async fn read_mine(
        &self,
        reader: Option<&MinionId>,
        target: &Expression,
        name: Option<String>,
    ) -> Result<Vec<MineRow>> {
        if let Some(reader) = reader {
            self.check_target_of_minion(target)?;
            if let Some((acl, name)) = self.rules().mine_get.as_ref().zip(name.as_ref()) {
                ensure!(
                    acl.mentions(reader.as_str(), name),
                    "{reader} may not read '{name}' from the mine; see `mine_get` in the master's config"
                );
            }
        }
        let targeted = self.resolve(target).await?.into_iter();
        let matching = targeted.filter(|target| !matches!(target.presence, Presence::Excluded(_)));
        let owners = matching.map(|target| target.minion).collect();
        let rows = self.store.mine(owners, name, MAX_RESULT_BYTES).await?;
        let rows = rows.with_context(|| {
            format!("the answer is over the limit of {MAX_RESULT_BYTES} bytes; narrow the target")
        })?;
        Ok(match reader {
            Some(reader) => self.readable_by(reader, rows).await,
            None => rows,
        })
    }

    async fn readable_by(&self, reader: &MinionId, mut rows: Vec<MineRow>) -> Vec<MineRow> {
        // Most minions have the same `allow_tgt`, so each is judged once.
        let mut verdicts: Vec<(Expression, bool)> = Vec::new();
        for readers in rows.iter().filter_map(|row| row.entry.readers.as_ref()) {
            if !verdicts.iter().any(|(judged, _)| judged == readers) {
                verdicts.push((readers.clone(), self.is_among(reader, readers).await));
            }
        }
        let rules = self.rules();
        let acl = rules.mine_get.as_ref();
        if acl.is_some_and(|acl| acl.needs_pillar(reader.as_str())) {
            self.fleet
                .complete_pillars(&rows.iter().map(|row| row.minion.clone()).collect::<Vec<_>>())
                .await;
        }
        rows.retain(|MineRow { minion, name, entry, .. }| {
            let admits = |readers| verdicts.iter().any(|(judged, yes)| judged == readers && *yes);
            entry.readers.as_ref().is_none_or(admits)
                && acl.is_none_or(|acl| {
                    acl.permits(reader.as_str(), name, |target| {
                        self.fleet.surely_matches(minion, target)
                    })
                })
        });
        rows
    }

    async fn is_among(&self, id: &MinionId, expression: &Expression) -> bool {
        let target = self.parse_target(expression);
        if target.as_ref().is_ok_and(Target::needs_pillar) {
            self.fleet.complete_pillars([id]).await;
        }
        target.is_ok_and(|target| self.fleet.surely_matches(id, &target))
    }

    fn read_entry(&self, entry: &Value) -> Result<MineEntry> {
        let given = |key| entry.get(key).filter(|value| !value.is_null());
        let kind = given("allow_tgt_type").map(|kind| kind.to_string().parse::<Kind>());
        let kind = kind.transpose()?.unwrap_or_default();
        let readers = given("allow_tgt").map(|target| Expression::from_value(kind, target));
        let readers = readers.transpose()?;
        if let Some(readers) = &readers {
            ensure!(
                readers.text.len() <= MAX_READERS_BYTES,
                "it has over {MAX_READERS_BYTES} bytes"
            );
            self.parse_target(readers)?;
        }
        Ok(MineEntry { value: Packed::new(entry.get("value").unwrap_or(&Value::Null)), readers })
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;
    use crate::testing::{enrol, id, master};

    #[tokio::test]
    async fn an_answer_from_the_mine_is_bounded() {
        let (_root, master) = master("").await;
        let entries =
            Packed::new(&map! { "big" => map! { "value" => "x".repeat(4_000_000) } }.into());
        for number in 0..17 {
            let minion = enrol(&master, &format!("web{number}")).await;
            master.set_mine(&minion, &entries, false).await.unwrap();
        }
        let everyone = Expression::new(Kind::Glob, "*");
        let refusal =
            master.get_mine(&id("web0"), &everyone, "big".to_owned()).await.err().unwrap();
        assert!(refusal.to_string().contains("limit of 67108864 bytes"), "{refusal}");
    }
}

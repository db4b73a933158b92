//! The `match` module, which judges targets with the code that the master uses.

/// Ask a minion whether a target selects it.
#[brine_sdk::module(
    name = "match",
    requests = ["grains:*", "pillar:*", "config:id", "config:nodegroups"]
)]
mod matching {
    use brine_sdk::value::merge;
    use brine_sdk::{Context, Map, Result, Value, bail, config, grains, pillar};
    use brine_target::{Candidate, Expression, Kind, Nodegroups, Target, Verdict};

    /// Report whether a glob matches the minion's id.
    #[function(read_only)]
    pub fn glob(tgt: String, minion_id: Option<&str>) -> Result<bool> {
        selects(&Expression::new(Kind::Glob, tgt), minion_id)
    }

    /// Report whether a regex matches the start of the minion's id.
    #[function(read_only)]
    pub fn pcre(tgt: String, minion_id: Option<&str>) -> Result<bool> {
        selects(&Expression::new(Kind::Pcre, tgt), minion_id)
    }

    /// Report whether the minion's id is in a list.
    ///
    ///     brine '*' match.list web1,web2
    #[function(read_only)]
    pub fn list(tgt: &Value, minion_id: Option<&str>) -> Result<bool> {
        selects(&Expression::from_value(Kind::List, tgt)?, minion_id)
    }

    /// Report whether a grain matches a glob.
    ///
    ///     brine '*' match.grain 'os:Deb*'
    #[function(read_only)]
    pub fn grain(tgt: String, #[default(":")] delimiter: String) -> Result<bool> {
        looks_up(Kind::Grain, tgt, delimiter)
    }

    /// Report whether a grain matches a regex.
    #[function(read_only)]
    pub fn grain_pcre(tgt: String, #[default(":")] delimiter: String) -> Result<bool> {
        looks_up(Kind::GrainPcre, tgt, delimiter)
    }

    /// Report whether a value in the pillar matches a glob.
    #[function(read_only)]
    pub fn pillar(tgt: String, #[default(":")] delimiter: String) -> Result<bool> {
        looks_up(Kind::Pillar, tgt, delimiter)
    }

    /// Report whether a value in the pillar matches a regex.
    #[function(read_only)]
    pub fn pillar_pcre(tgt: String, #[default(":")] delimiter: String) -> Result<bool> {
        looks_up(Kind::PillarPcre, tgt, delimiter)
    }

    /// Report whether the minion has this address, or one in this network.
    #[function(read_only)]
    pub fn ipcidr(tgt: String) -> Result<bool> {
        selects(&Expression::new(Kind::Ipcidr, tgt), None)
    }

    /// Report whether a compound target selects the minion. `nodegroups` replace its own.
    ///
    ///     brine '*' match.compound 'web* and not G@tier:gold'
    #[function(read_only)]
    pub fn compound(
        tgt: String,
        minion_id: Option<&str>,
        nodegroups: Option<Value>,
    ) -> Result<bool> {
        selects_among(&Expression::new(Kind::Compound, tgt), minion_id, nodegroups)
    }

    /// Return the first entry of a table whose key, a target, selects the minion.
    ///
    ///     brine '*' match.filter_by '{"web*": 80, "db*": 5432, default: 0}'
    #[function(read_only)]
    pub fn filter_by(
        mut lookup: Map,
        #[default("compound")] tgt_type: &str,
        minion_id: Option<&str>,
        merge: Option<Map>,
        #[default(false)] merge_lists: bool,
        #[default("default")] default: &Value,
    ) -> Result<Value> {
        let kind = tgt_type.parse()?;
        // The default's key need not be a valid target of this kind.
        let fallback = lookup.shift_remove(default).unwrap_or_default();
        for (target, entry) in lookup {
            if !selects(&Expression::from_value(kind, &target)?, minion_id)? {
                continue;
            }
            return Ok(match (entry, merge.filter(|upper| !upper.is_empty())) {
                (entry, None) => entry,
                (Value::Null, Some(upper)) => upper.into(),
                (Value::Map(mut lower), Some(upper)) => {
                    merge::recurse(&mut lower, upper, merge_lists);
                    lower.into()
                }
                (other, Some(_)) => bail!("only mappings can be merged, not {}", other.kind()),
            });
        }
        Ok(fallback)
    }

    /// List the keys of a table whose lists hold a target that selects the minion, or return None.
    ///
    ///     brine '*' match.search_by '{front: ["web*", "lb*"], back: ["db*"]}'
    #[function(read_only)]
    pub fn search_by(
        lookup: &Map,
        #[default("compound")] tgt_type: &str,
        minion_id: Option<&str>,
    ) -> Result<Option<Vec<Value>>> {
        let kind = tgt_type.parse()?;
        let mut found = Vec::new();
        for (key, targets) in lookup {
            for target in targets.as_list().unwrap_or(std::slice::from_ref(targets)) {
                if selects(&Expression::from_value(kind, target)?, minion_id)? {
                    found.push(key.clone());
                    break;
                }
            }
        }
        Ok((!found.is_empty()).then_some(found))
    }

    fn looks_up(kind: Kind, text: String, delimiter: String) -> Result<bool> {
        selects(&Expression { kind, text, delimiter }, None)
    }

    fn selects(expression: &Expression, minion_id: Option<&str>) -> Result<bool> {
        selects_among(expression, minion_id, None)
    }

    fn selects_among(
        expression: &Expression,
        minion_id: Option<&str>,
        nodegroups: Option<Value>,
    ) -> Result<bool> {
        let nodegroups = match nodegroups.or(config::get("nodegroups")?) {
            Some(groups) => Nodegroups::from_value(&groups)?,
            None => Nodegroups::default(),
        };
        let target = Target::parse(expression, &nodegroups)?;
        let id = match minion_id {
            Some(id) => id.to_owned(),
            None => config::get::<Value>("id")?.context("the minion has no id")?.to_string(),
        };
        let grains = Value::from(grains::all()?);
        let pillar = target.needs_pillar().then(pillar::all).transpose()?.map(Value::from);
        let candidate = Candidate { id: &id, grains: Some(&grains), pillar: pillar.as_ref() };
        Ok(target.matches(&candidate)? == Verdict::Yes)
    }
}

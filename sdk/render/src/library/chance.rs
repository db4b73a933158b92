//! Filters whose result comes from the host's dice or its clock.

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    Ok(Some(match name {
        "random" => {
            let picked = sample(this, value, Some(value.len()?.min(1)), &Object::None)?.pop();
            picked.unwrap_or_else(|| Object::undefined("an item of an empty list"))
        }
        "random_sample" => {
            let [size, seed] = arguments.bind(["size", "seed"])?;
            let items = sample(this, value, Some(size.count()?), &seed)?;
            this.heap.list(items)?
        }
        "random_shuffle" => {
            let [seed] = arguments.bind(["seed"])?;
            let items = sample(this, value, None, &seed)?;
            this.heap.list(items)?
        }
        "random_hash" | "random_str" | "rand_str" => {
            let [hash] = arguments.bind(["hash_type"])?;
            let number =
                Dice::new(this, &Object::None)?.below(value.int()?.unsigned_abs() + 1).to_string();
            let hash = hash.given().map_or(Ok("md5"), Object::str)?;
            let is_hash = ["md5", "sha1", "sha256", "sha512"].contains(&hash);
            let digest = is_hash.then(|| this.filter(hash, &number.into(), &Arguments::default()));
            digest.transpose()?.flatten().ok_or("the hash must be md5, sha1, sha256 or sha512")?
        }
        "gen_mac" => {
            let [.., a, b, c] = Dice::new(this, &Object::None)?.below(1 << 24).to_be_bytes();
            format!("{}:{a:02X}:{b:02X}:{c:02X}", value.str()?).into()
        }
        "strftime" | "date_format" => {
            let [format] = arguments.bind(["format"])?;
            date(this, value, format.or("%Y-%m-%d").str()?)?.into()
        }
        _ => return Ok(None),
    }))
}

/// Numbers from a key: the same ones on every machine, if the key is a template's seed.
pub(super) struct Dice([u8; 32]);

impl Dice {
    pub fn new(this: &mut Evaluator, seed: &Object) -> Result<Self> {
        Ok(Self(match seed.given() {
            Some(seed) => Sha256::digest(this.heap.text(seed)?.as_bytes()).into(),
            None => this.host.random()?,
        }))
    }

    pub fn below(&mut self, bound: u128) -> u128 {
        self.0 = Sha256::digest(self.0).into();
        // Half of the state stays unseen, so one number does not tell the next.
        let shown = self.0[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
        shown % bound.max(1)
    }
}

fn sample(
    this: &mut Evaluator,
    value: &Object,
    size: Option<usize>,
    seed: &Object,
) -> Result<Vec<Object>> {
    let (mut items, mut dice) = (this.heap.items(value)?, Dice::new(this, seed)?);
    let size = size.unwrap_or(items.len());
    if size > items.len() {
        return Err("the sample is larger than the list".into());
    }
    this.heap.steps(size)?;
    for taken in 0..size {
        let pick = taken + dice.below((items.len() - taken) as u128) as usize;
        items.swap(taken, pick);
    }
    items.truncate(size);
    Ok(items)
}

/// In UTC. `moment` is seconds since 1970, a date as in ISO 8601, or `None` for now.
fn date(this: &Evaluator, moment: &Object, format: &str) -> Result<String> {
    const LONGEST_FORMAT: usize = 1000;
    let from_seconds = |seconds: f64| Timestamp::from_microsecond((seconds * 1e6) as i64).ok();
    let moment = match moment {
        Object::None => from_seconds(this.host.now()?.as_secs_f64()),
        Object::Str(text) if &**text == "now" => from_seconds(this.host.now()?.as_secs_f64()),
        Object::Str(text) => {
            text.parse().map_or_else(|_| format!("{text}T00Z").parse().ok(), from_seconds)
        }
        number => from_seconds(number.float()?),
    };
    let moment = moment.ok_or("expected seconds since 1970, or a date such as 2024-12-31")?;
    if format.len() > LONGEST_FORMAT {
        return Err(format!("the format is longer than {LONGEST_FORMAT} bytes"));
    }
    // Python's `%f` always has six digits.
    let text =
        strtime::format(format.replace("%f", "%6f"), &moment.to_zoned_datetime(TimeZone::UTC));
    text.map_err(|_| "the format is invalid".into())
}

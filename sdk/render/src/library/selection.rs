//! Filters that apply another filter or a test to each item.

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let items = match name {
        "map" | "select" | "reject" | "selectattr" | "rejectattr" if !value.truth()? => Vec::new(),
        "map" => map(this, value, arguments.clone())?,
        "select" | "reject" | "selectattr" | "rejectattr" => {
            select(this, name, value, arguments.clone())?
        }
        _ => return Ok(None),
    };
    this.heap.list(items).map(Some)
}

fn map(this: &mut Evaluator, value: &Object, mut arguments: Arguments) -> Result<Vec<Object>> {
    let (filter, mut items) = (arguments.shift(), this.heap.items(value)?);
    for item in &mut items {
        this.heap.visit(arguments.positional.len())?;
        *item = match &filter {
            Object::Omitted => {
                this.follow_or(item, &arguments.named("attribute"), &arguments.named("default"))?
            }
            filter => {
                this.filter(filter.str()?, item, &arguments)?.ok_or("there is no such filter")?
            }
        };
    }
    Ok(items)
}

fn select(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    mut arguments: Arguments,
) -> Result<Vec<Object>> {
    let path = if name.ends_with("attr") { arguments.shift() } else { Object::None };
    let (test, mut kept) = (arguments.shift(), Vec::new());
    for item in this.heap.items(value)? {
        let subject = this.follow(&item, &path)?;
        let passes = match &test {
            Object::Omitted => subject.truth()?,
            test => this.test(test.str()?, &subject, &arguments)?.ok_or("there is no such test")?,
        };
        if passes == name.starts_with("select") {
            kept.push(item);
        }
    }
    Ok(kept)
}

impl Evaluator<'_> {
    /// What a filter's `attribute` argument, such as `"ports.0"`, picks from `item`.
    pub(super) fn follow(&self, item: &Object, path: &Object) -> Result<Object> {
        self.follow_or(item, path, &Object::None)
    }

    pub(super) fn follow_or(
        &self,
        item: &Object,
        path: &Object,
        default: &Object,
    ) -> Result<Object> {
        let missing =
            || default.given().cloned().unwrap_or_else(|| Object::undefined("an item's attribute"));
        match path.given() {
            None => Ok(item.clone()),
            Some(Object::Str(path)) => path.split('.').try_fold(item.clone(), |owner, step| {
                self.heap.steps(1)?;
                let key = step.parse().map_or_else(|_| step.into(), Object::Int);
                Ok(self.item(&owner, &key)?.unwrap_or_else(missing))
            }),
            Some(index) => Ok(self.item(item, index)?.unwrap_or_else(missing)),
        }
    }
}

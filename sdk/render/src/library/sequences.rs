//! Filters for lists.

use std::cmp::Ordering;

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Heap, Object, Operator, Seen, append, deeper};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let heap = &this.heap;
    let items = || heap.items(value);
    let or_empty = |item: Option<Object>| {
        item.unwrap_or_else(|| Object::undefined("an item of an empty list"))
    };
    Ok(Some(match name {
        "length" | "count" => value.len()?.into(),
        "list" => heap.list(items()?)?,
        "first" => or_empty(items()?.into_iter().next()),
        "last" => or_empty(items()?.pop()),
        "min" => or_empty(extreme(this, value, arguments, Ordering::Less)?),
        "max" => or_empty(extreme(this, value, arguments, Ordering::Greater)?),
        "reverse" => match value {
            Object::Str(text) => text.chars().rev().collect::<String>().into(),
            _ => heap.list(items()?.into_iter().rev().collect())?,
        },
        "join" => join(this, value, arguments)?.into(),
        "sort" | "sorted_ignorecase" => {
            let [reverse, case_sensitive, path] =
                arguments.bind(["reverse", "case_sensitive", "attribute"])?;
            heap.list(
                heap.sort(&keyed(this, items()?, &path, &case_sensitive)?, reverse.truth()?)?,
            )?
        }
        "dictsort" => {
            let [case_sensitive, by, reverse] =
                arguments.bind(["case_sensitive", "by", "reverse"])?;
            let column = usize::from(by.or("key").str()? == "value").into();
            let pairs = keyed(this, heap.pairs(value.dict()?)?, &column, &case_sensitive)?;
            heap.list(heap.sort(&pairs, reverse.truth()?)?)?
        }
        "groupby" => group(this, value, arguments)?,
        "sum" => {
            let [path, start] = arguments.bind(["attribute", "start"])?;
            let add = |sum, item| heap.binary(Operator::Add, &sum, &this.follow(item, &path)?);
            items()?.iter().try_fold(start.or(0), add)?
        }
        "avg" if value.as_float().is_some() => value.float()?.into(),
        "avg" => {
            let sum: f64 = items()?.iter().map(Object::float).sum::<Result<_>>()?;
            heap.binary(Operator::Divide, &sum.into(), &value.len()?.into())?
        }
        "batch" | "slice" => divide(heap, &items()?, name == "batch", arguments)?,
        "zip" | "zip_longest" => zip(heap, value, arguments, name == "zip_longest")?,
        "unique" => {
            let [] = arguments.bind([])?;
            unique(heap, items()?)?
        }
        "union" | "intersect" | "difference" | "symmetric_difference" => {
            combine(heap, name, &items()?, &heap.items(&arguments.one()?)?)?
        }
        "flatten" => {
            let [levels, keeps_nulls] = arguments.bind(["levels", "preserve_nulls"])?;
            let (levels, mut flat) =
                (levels.given().map_or(Ok(usize::MAX), Object::count)?, Vec::new());
            flatten(heap, value, (0, levels), keeps_nulls.truth()?, &mut flat)?;
            heap.list(flat)?
        }
        "sequence" => match value {
            Object::List(_) | Object::Tuple(_) | Object::Dict(_) => value.clone(),
            single => heap.list(vec![single.clone()])?,
        },
        "is_list" => matches!(value, Object::List(_)).into(),
        "is_iter" => matches!(value, Object::List(_) | Object::Tuple(_) | Object::Dict(_)).into(),
        "exactly_one_true" | "exactly_n_true" => {
            let [wanted] = arguments.bind(["amount"])?;
            let count =
                items()?.iter().map(|item| item.truth().map(usize::from)).sum::<Result<usize>>()?;
            (count == wanted.or(1).count()?).into()
        }
        "substring_in_list" => {
            let mut found = false;
            for item in heap.items(&arguments.one()?)? {
                found |= heap.contains(&item, value)?;
            }
            found.into()
        }
        _ => return Ok(None),
    }))
}

fn join(this: &Evaluator, value: &Object, arguments: &Arguments) -> Result<String> {
    let [separator, path] = arguments.bind(["d", "attribute"])?;
    let (separator, mut joined) = (this.heap.text(&separator)?, String::new());
    for (index, item) in this.heap.items(value)?.iter().enumerate() {
        append(&mut joined, if index > 0 { &separator } else { "" })?;
        append(&mut joined, &this.heap.text(&this.follow(item, &path)?)?)?;
    }
    Ok(joined)
}

fn fold_case(heap: &Heap, key: Object, case_sensitive: &Object) -> Result<Object> {
    match key {
        Object::Str(text) if !case_sensitive.truth()? => heap.admit(text.to_lowercase().into()),
        other => Ok(other),
    }
}

/// Each item after what it is ordered by. `path` may name several attributes, with commas.
fn keyed(
    this: &Evaluator,
    items: Vec<Object>,
    path: &Object,
    case_sensitive: &Object,
) -> Result<Vec<(Object, Object)>> {
    let paths = match path {
        Object::Str(paths) => this.heap.collect(&mut paths.split(',').map(Object::from))?,
        other => vec![other.clone()],
    };
    let mut pairs = Vec::new();
    for item in items {
        let mut keys = Vec::new();
        for path in &paths {
            keys.push(fold_case(&this.heap, this.follow(&item, path)?, case_sensitive)?);
        }
        // In a tuple, equal keys need no order: two `None`s can be sorted.
        pairs.push((this.heap.tuple(keys)?, item));
    }
    Ok(pairs)
}

fn extreme(
    this: &Evaluator,
    value: &Object,
    arguments: &Arguments,
    wanted: Ordering,
) -> Result<Option<Object>> {
    let [case_sensitive, path] = arguments.bind(["case_sensitive", "attribute"])?;
    let mut best: Option<(Object, Object)> = None;
    // Salt's `min` and `max` heed case, where Jinja's do not.
    for (key, item) in keyed(this, this.heap.items(value)?, &path, &case_sensitive.or(true))? {
        match &best {
            Some((best, _)) if this.heap.order(&key, best)? != Some(wanted) => {}
            _ => best = Some((key, item)),
        }
    }
    Ok(best.map(|(_, item)| item))
}

fn group(this: &Evaluator, value: &Object, arguments: &Arguments) -> Result<Object> {
    let [path, default, case_sensitive] =
        arguments.bind(["attribute", "default", "case_sensitive"])?;
    let heap = &this.heap;
    let key_of =
        |item: &Object| fold_case(heap, this.follow_or(item, &path, &default)?, &case_sensitive);
    let mut pairs = Vec::new();
    for item in heap.items(value)? {
        pairs.push((key_of(&item)?, item));
    }
    let (mut groups, mut members, mut last_key) =
        (Vec::new(), heap.sequence(Vec::new())?, Object::Omitted);
    for item in heap.sort(&pairs, false)? {
        let key = key_of(&item)?;
        if !heap.equal(&key, &last_key)? {
            (members, last_key) = (heap.sequence(Vec::new())?, key);
            groups.push(heap.tuple(vec![
                this.follow_or(&item, &path, &default)?,
                Object::List(members.clone()),
            ])?);
        }
        heap.push(&mut members.borrow_mut(), item)?;
    }
    heap.list(groups)
}

/// `batch` makes rows of a given size, and `slice` a given number of columns.
fn divide(
    heap: &Heap,
    mut rest: &[Object],
    by_size: bool,
    arguments: &Arguments,
) -> Result<Object> {
    let [count, filler] =
        arguments.bind([if by_size { "linecount" } else { "slices" }, "fill_with"])?;
    let (count, total) = (count.count()?, rest.len());
    if count == 0 {
        return Err("the count must be at least 1".into());
    }
    let (part_count, full) =
        if by_size { (total.div_ceil(count), count) } else { (count, total / count + 1) };
    heap.grow(0, part_count.max(filler.given().map_or(0, |_| full)))?;
    let mut parts = Vec::new();
    for index in 0..part_count {
        let size = full - usize::from(!by_size && index >= total % count);
        let mut part = rest.split_off(..size.min(rest.len())).unwrap_or_default().to_vec();
        if let Some(filler) = filler.given() {
            part.resize(full, filler.clone());
        }
        parts.push(heap.list(part)?);
    }
    heap.list(parts)
}

fn zip(heap: &Heap, first: &Object, arguments: &Arguments, longest: bool) -> Result<Object> {
    let mut columns = Vec::new();
    for source in [first].into_iter().chain(&arguments.positional) {
        columns.push(heap.sequence(heap.items(source)?)?.take());
    }
    let (lengths, filler) =
        (columns.iter().map(Vec::len), arguments.named("fillvalue").or(Object::None));
    let mut rows = Vec::new();
    for row in 0..if longest { lengths.max() } else { lengths.min() }.unwrap_or(0) {
        rows.push(heap.tuple(
            columns.iter().map(|column| column.get(row).unwrap_or(&filler).clone()).collect(),
        )?);
    }
    heap.list(rows)
}

fn unique(heap: &Heap, items: Vec<Object>) -> Result<Object> {
    let (mut seen, mut kept) = (Seen::default(), Vec::new());
    for item in items {
        if seen.insert(heap, &item)? {
            kept.push(item);
        }
    }
    heap.list(kept)
}

fn combine(heap: &Heap, operation: &str, left: &[Object], right: &[Object]) -> Result<Object> {
    let (in_left, in_right, mut kept) = (Seen::of(heap, left)?, Seen::of(heap, right)?, Vec::new());
    for item in left.iter().chain(right) {
        let places = (in_left.contains(heap, item)?, in_right.contains(heap, item)?);
        let belongs = match operation {
            "union" => true,
            "intersect" => places == (true, true),
            "difference" => places == (true, false),
            _ => places != (true, true),
        };
        kept.extend(belongs.then(|| item.clone()));
    }
    unique(heap, kept)
}

fn flatten(
    heap: &Heap,
    list: &Object,
    (depth, levels): (usize, usize),
    keeps_nulls: bool,
    flat: &mut Vec<Object>,
) -> Result<()> {
    for item in heap.items(list)? {
        match &item {
            Object::List(_) | Object::Tuple(_) if depth < levels => {
                flatten(heap, &item, (deeper(depth)?, levels), keeps_nulls, flat)?;
            }
            Object::None if !keeps_nulls => {}
            Object::Str(text) if !keeps_nulls && matches!(&**text, "None" | "null") => {}
            _ => heap.push(flat, item)?,
        }
    }
    Ok(())
}

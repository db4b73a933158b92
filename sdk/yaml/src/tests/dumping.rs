//! Writing documents.

use brine_value::{Value, map};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{Layout, Style, dump, load};

#[test]
fn lays_out_as_pyyaml_does() {
    let value = Value::from(map! {
        "b" => vec![map! { "x" => vec![1, 2], "y" => map! {} }],
        "a" => vec!["yes", "2024-01-31", "a:b", "ż"],
    });
    let check = |style: Style, expected: &str| assert_eq!(dump(&value, &style), expected);
    check(
        Style::default(),
        "a:\n- 'yes'\n- '2024-01-31'\n- a:b\n- ż\nb:\n- x:\n  - 1\n  - 2\n  y: {}\n",
    );
    check(
        Style { layout: Layout::Flow, sort_keys: false, allow_unicode: false, ..Style::default() },
        "{b: [{x: [1, 2], y: {}}], a: ['yes', '2024-01-31', 'a:b', \"\\u017C\"]}\n",
    );
    check(
        Style { layout: Layout::Mixed, indent: 4, width: 20, ..Style::default() },
        "a: ['yes', '2024-01-31',\n    'a:b', ż]\nb:\n-   x: [1, 2]\n    y: {}\n",
    );
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::from),
        proptest::num::f64::ANY.prop_map(Value::Float),
        vec(any::<u8>(), 0..70).prop_map(Value::Bytes),
        vec(any::<char>(), 0..6).prop_map(|chars| Value::Str(String::from_iter(chars))),
        r"[-+0-9_.:exb]{0,5}|no|~|<<".prop_map(Value::Str),
        r#"(word| |  |\n|ż|[-?:,\[\]{}#&*!|>'"%\\]){0,8}"#.prop_map(Value::Str),
        r"(word|word | |\n|- |'){0,50}".prop_map(Value::Str),
    ]
    .boxed();
    scalar.clone().prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            vec((scalar.clone(), inner), 0..4)
                .prop_map(|pairs| Value::Map(pairs.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(super::seeded(1500))]

    #[test]
    fn what_is_dumped_loads_back(
        value in any_value(),
        layout in prop_oneof![Just(Layout::Block), Just(Layout::Flow), Just(Layout::Mixed)],
        (indent, width, sort_keys, allow_unicode) in (0..6_usize, 0..40_usize, any::<bool>(), any::<bool>()),
    ) {
        let text = dump(&value, &Style { layout, indent, width, sort_keys, allow_unicode });
        prop_assert_eq!(load(&text), Ok(value), "{}", text);
    }
}

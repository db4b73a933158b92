use brine_sdk::value::to_value;

use crate::facts::{in_natural_order, mac};
use crate::{Tree, show};

fn tree(text: &str) -> Tree {
    Tree::shown(text).unwrap()
}

#[test]
fn a_forecast_names_only_what_would_change() {
    let running = tree(
        "Building configuration...\n!\nhostname a\nntp server 1\ninterface e1\n description old\n \
         shutdown\nexit\ninterface e2\n mtu 9000\nend",
    );
    let forecast = |candidate: &str| {
        let mut merged = running.clone();
        merged.merge(&tree(candidate), true);
        running.diff(&merged)
    };
    assert_eq!(forecast("ntp server 1\ninterface e2\n    mtu 9000\n    no shutdown"), "");
    assert_eq!(
        forecast("no ntp server 1\ninterface e1\n description new\n no shutdown\nno ip routing"),
        "-ntp server 1\n interface e1\n- description old\n- shutdown\n+ description new\n+no ip routing"
    );
}

#[test]
fn the_order_of_an_access_list_counts() {
    let old = tree("ip access-list standard a\n permit x\n deny y");
    let new = tree("ip access-list standard a\n deny y\n permit x");
    assert_eq!(new.without(&old), new);
    assert_eq!(old.diff(&new).lines().count(), 6);
}

#[test]
fn any_tree_is_read_back_from_its_text_and_differs_only_from_another() {
    let lines = ["a", " b", "  c", "   d", "e 1", " f é", "banner motd ^C\n x\n^C", "!", "exit"];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut shuffled = lines;
        random.shuffle(&mut shuffled);
        let old = tree(&shuffled[..random.usize(..lines.len())].join("\n"));
        assert_eq!(tree(&old.to_string()), old);
        assert_eq!(old.diff(&old), "");
        let mut new = old.clone();
        new.merge(&tree("g\n h"), false);
        assert_eq!((old.diff(&new), new.without(&old)), ("+g\n+ h".into(), tree("g\n h")));
    }
}

#[test]
fn addresses_are_read_in_each_dialect() {
    let text = "Gi0/1 is up, line protocol is up\n  Internet address is 10.0.0.1/24\n  \
        Secondary address 10.0.1.1/25\n  Description: inet 10.9.9.9/8\n\
        Gi0/1 is up, line protocol is up\n  IPv6 is enabled, link-local address is FE80::1\n    \
        2001:DB8::1, subnet is 2001:DB8::/64\nInterface lo is down\n  inet 10.1.0.1/32\n\
        Vlan1 is down, line protocol is down\n  Internet address is unassigned\n";
    assert_eq!(
        to_value(&show::addresses(text)).unwrap().to_string().replace("{'prefix_length': ", "("),
        "{'Gi0/1': {'ipv4': {'10.0.0.1': (24}, '10.0.1.1': (25}}, \
         'ipv6': {'2001:db8::1': (64}, 'fe80::1': (10}}}, 'lo': {'ipv4': {'10.1.0.1': (32}}}}"
    );
}

#[test]
fn names_ages_and_hardware_addresses_are_normalised() {
    let names = in_natural_order(["e10", "e2/1", "e2", "d"].map(String::from));
    assert_eq!(names, ["d", "e2", "e2/1", "e10"]);
    assert_eq!(
        [mac("aabb.cc00.0102"), mac("192.168.100.200")],
        ["AA:BB:CC:00:01:02", "192.168.100.200"]
    );
    assert_eq!(
        [show::seconds("1 week, 2 hours and 1 minute"), show::seconds("")],
        [612_060.0, -1.0]
    );
    let table = show::arp(
        "10.0.0.2 0:01:05 aabb.cc00.0102 Vlan1, Et1\nInternet 10.0.0.3 0 Incomplete ARPA",
    );
    assert_eq!((table.len(), table[0].age, &*table[0].interface), (1, 65.0, "Vlan1, Et1"));
}

#[test]
fn a_configuration_nests_only_so_deep() {
    let nested = |depth| String::from_iter((0..depth).map(|at| format!("{:at$}level {at}\n", "")));
    assert_eq!(tree(&nested(16)).to_string(), nested(16));
    assert_eq!(
        Tree::shown(&nested(17)).unwrap_err().to_string(),
        "'level 16' is nested more than 16 deep"
    );
}

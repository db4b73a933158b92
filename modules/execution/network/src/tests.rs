//! Networks that a test machine does not have.

use brine_sdk::testing::Host;
use brine_sdk::{Value, map};
use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert_eq, proptest};

use crate::network;

const ADDRESSES: &str = "\
1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue state UNKNOWN group default qlen 1000
    link/loopback 00:00:00:00:00:00 brd 00:00:00:00:00:00
    inet 127.0.0.1/8 scope host lo
       valid_lft forever preferred_lft forever
12: eth0.7@eth0: <BROADCAST,MULTICAST,LOWER_UP> mtu 1500 qdisc noqueue state DOWN group default
    link/ether 02:00:00:00:00:07 brd ff:ff:ff:ff:ff:ff
    inet 10.0.0.10/24 brd 10.0.0.255 scope global eth0.7
    inet 10.0.0.9/24 scope global secondary eth0.7:1
13: tun0: <POINTOPOINT,NOARP,UP> mtu 1500 qdisc fq_codel state UNKNOWN group default qlen 500
    link/none
    inet 100.64.0.2 peer 100.64.0.1/32 scope global tun0
";

#[test]
fn vlans_second_addresses_and_tunnels() {
    let _host = Host::new(&network::MODULE).command(&["ip", "addr", "show"], ADDRESSES);
    let vlan = map! {
        "up" => false, "parent" => "eth0", "hwaddr" => "02:00:00:00:00:07",
        "inet" => vec![map! {
            "address" => "10.0.0.10", "netmask" => "255.255.255.0",
            "broadcast" => "10.0.0.255", "label" => "eth0.7",
        }],
        "secondary" => vec![map! {
            "type" => "inet", "address" => "10.0.0.9", "netmask" => "255.255.255.0",
            "broadcast" => Value::Null, "label" => "eth0.7:1",
        }],
    };
    assert_eq!(network::interfaces().unwrap()["eth0.7"], vlan.into());
    let list = |on: &str, kind| network::ip_addrs(on.into(), false, None, kind).unwrap();
    assert_eq!(list("lo, eth*", None), ["10.0.0.9", "10.0.0.10"]);
    assert_eq!(list("*", Some("public")), ["100.64.0.2"]);
    assert_eq!(network::subnets(Value::Null).unwrap(), ["10.0.0.0/24", "100.64.0.2/32"]);
    assert_eq!(network::hw_addr("tun0").unwrap(), "");
    let unknown = network::hw_addr("eth9").unwrap_err().to_string();
    assert_eq!(unknown, "there is no interface 'eth9', only lo, eth0.7, tun0");
}

#[test]
fn half_of_the_internet_is_no_default_route() {
    let table = "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n\
                 tun0 00000000 01004064 0003 0 0 0 00000080 0 0 0\n\
                 eth0 00000000 0100000A 0003 0 0 0 00000000 0 0 0\n";
    let _host = Host::new(&network::MODULE).file("/proc/net/route", table);
    let expected = map! {
        "addr_family" => "inet", "destination" => "0.0.0.0", "gateway" => "10.0.0.1",
        "netmask" => "0.0.0.0", "flags" => "UG", "interface" => "eth0",
    };
    assert_eq!(network::default_route(None).unwrap(), [expected]);
    assert_eq!(network::routes(None).unwrap().len(), 2);
}

#[test]
fn a_host_is_never_an_option() {
    let host = Host::new(&network::MODULE).command(&["dig", "-q", "db.example"], "answer\n");
    for word in ["-f", "@server", "+trace", "a b", ""] {
        assert!(network::ping(word, false.into(), false).is_err() && network::dig(word).is_err());
    }
    assert!(host.commands().is_empty());
    assert_eq!(network::dig("db.example").unwrap(), "answer");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_netmask_means_what_its_length_means(bits: u32, length in 0..=32_u8) {
        let address = std::net::Ipv4Addr::from(bits).to_string();
        let cidr = network::calc_net(&address, Some(&length.to_string())).unwrap();
        let mask = network::convert_cidr(&cidr).unwrap()["netmask"].to_string();
        prop_assert_eq!(network::ip_in_subnet(&address, &cidr), Ok(true));
        prop_assert_eq!(network::calc_net(&address, Some(&mask)), Ok(cidr));
    }
}

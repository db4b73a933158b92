//! The system modules' read-only functions, compared with Salt's on this machine.

use serde_json::{Value, json};

use super::result;
use crate::harness::{Fleet, Salt};

const SAME: &str = "status.version; status.nproc; status.time %Y; status.diskusage /absent; \
    disk.percent /absent; disk.blkid; disk.blkid token=TYPE=absent; \
    network.interfaces; network.interface lo; network.interface_ip lo; network.hw_addr lo; \
    network.ip_addrs; network.ip_addrs l* True; network.ip_addrs type=private; \
    network.ip_addrs include_loopback=True cidr=127.0.0.0/8; network.ip_addrs6 include_loopback=True; \
    network.subnets; network.subnets6; network.in_subnet 0.0.0.0/0; network.in_subnet 127.0.0.0/8; \
    network.ip_in_subnet 10.1.2.3 10.0.0.0/8; network.calc_net 10.1.2.3 255.255.240.0; \
    network.calc_net 2001:db8::a1 64; network.convert_cidr 10.1.2.3/20; \
    network.is_private 100.64.0.1; network.is_private 172.31.0.1; network.is_private fd00::a; \
    network.is_loopback 127.9.9.9; network.reverse_ip 10.1.2.3; network.reverse_ip 2001:db8::a; \
    network.get_hostname; network.get_fqdn; network.routes inet; network.default_route inet; \
    network.get_route 127.0.0.1; \
    ps.num_cpus; ps.total_physical_memory; ps.disk_partitions; ps.boot_time %Y; ps.pgrep no-such-name; \
    ps.network_io_counters absent; ps.disk_io_counters absent; \
    ps.proc_info 1 [pid,ppid,name,cmdline,username,uids,gids,nice]; \
    pkg.list_pkgs; pkg.list_pkgs True; pkg.list_pkgs removed=True; pkg.version dpkg; pkg.version absent; \
    pkg.version dpkg absent; pkg.version dpk*; pkg.version_cmp 1.0~a 1.0-a; pkg.version_cmp 1:1-a 2-a True; \
    pkg.latest_version dpkg apt refresh=False show_installed=True; pkg.latest_version dpkg refresh=False; \
    pkg.list_upgrades False; pkg.owner /usr/bin/dpkg; pkg.owner /usr/bin/dpkg /absent; \
    pkg.file_list apt; pkg.file_dict apt; \
    user.info root; user.info absent; user.getent; user.list_users; user.list_groups root; \
    user.primary_group root; group.info root; group.info absent; group.getent; \
    hosts.list_hosts; hosts.get_ip localhost; hosts.get_ip absent; hosts.get_alias 127.0.0.1; \
    hosts.has_pair 127.0.0.1 localhost; hosts.has_pair 127.0.0.1 [localhost,absent]";

/// Their figures change from one moment to the next.
const SAME_SHAPE: &str = "status.uptime; status.loadavg; status.cpustats; status.meminfo; \
    status.cpuinfo; status.diskstats; status.diskusage /; status.diskusage ext? proc; status.vmstats; \
    status.netdev; disk.usage; disk.usage l; disk.inodeusage; disk.percent; disk.percent /; \
    ps.get_pid_list; ps.cpu_times; ps.cpu_times True; ps.cpu_percent; ps.cpu_percent 0.1 True; \
    ps.virtual_memory; ps.swap_memory; ps.boot_time; ps.disk_usage /; ps.disk_partition_usage; \
    ps.network_io_counters; ps.network_io_counters lo; ps.disk_io_counters; ps.status sleeping; \
    ps.proc_info 1 [status,num_threads,create_time,cpu_times,memory_info]";

#[test]
#[ignore = "needs Salt, on Debian or Ubuntu"]
fn answers_agree() {
    compare(SAME, |answer| answer);
}

#[test]
#[ignore = "needs Salt"]
fn shapes_agree() {
    compare(SAME_SHAPE, shape);
}

fn compare(calls: &str, view: fn(Value) -> Value) {
    let calls: Vec<Vec<_>> = calls.split("; ").map(|call| call.split(' ').collect()).collect();
    let fleet = Fleet::new();
    fleet.write("salt/minion", format!("root_dir: {}\nid: salt\n", fleet.at("salt")));
    let mut salt = Salt::start(fleet.command("env"), "salt");

    let mut differences = String::new();
    for call in &calls {
        let ours = view(result(&fleet, call));
        let theirs = view(salt.call(call));
        if ours != theirs {
            differences += &format!("{call:?}\n  Salt:  {theirs}\n  Brine: {ours}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// Keys and types. A list is judged by its first item.
fn shape(value: Value) -> Value {
    match value {
        Value::Object(map) => map.into_iter().map(|(key, it)| (key, shape(it))).collect(),
        Value::Array(items) => items.into_iter().take(1).map(shape).collect(),
        Value::Number(number) if number.is_f64() => json!("float"),
        Value::Number(_) => json!("integer"),
        Value::String(_) => json!("text"),
        other => other,
    }
}

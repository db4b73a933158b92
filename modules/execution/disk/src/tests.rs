//! Output that a test machine's own disks do not give.

use brine_sdk::testing::{Host, exit};
use brine_sdk::{Value, map};

use crate::disk;

#[test]
fn names_may_hold_spaces_and_one_mount_may_be_unreadable() {
    let table = "Filesystem      1024-blocks  Used Available Capacity Mounted on\n\
                 //nas/my share 2       1000   400       600      40% /mnt/100% /two  words\n\
                 none                      0     0         0        - /proc\n";
    let output = exit(1, table, "df: /mnt/stale: Stale file handle\n");
    let _host = Host::new(&disk::MODULE).command(&["df", "-P"], output);
    let share = map! {
        "filesystem" => "//nas/my share 2",
        "1K-blocks" => "1000", "used" => "400", "available" => "600", "capacity" => "40%",
    };
    assert_eq!(disk::usage(None).unwrap()["/mnt/100% /two  words"], share.into());
    assert_eq!(disk::percent(Some("/proc")).unwrap(), "-".into());
    assert_eq!(disk::percent(Some("/no")).unwrap(), Value::from(map! {}));
    assert!(disk::usage(Some("T")).is_err());
}

#[test]
fn labels_come_unescaped() {
    let tags = "DEVNAME=/dev/sda1\nLABEL=a\\ b\\\\c=d\n\nDEVNAME=/dev/sdb\nTYPE=xfs\n";
    let _host = Host::new(&disk::MODULE)
        .command(&["blkid", "-o", "export"], tags)
        .command(&["blkid", "-o", "export", "-t", "TYPE=zfs"], exit(2, "", ""));
    let expected = map! {
        "/dev/sda1" => map! { "LABEL" => r"a b\c=d" },
        "/dev/sdb" => map! { "TYPE" => "xfs" },
    };
    assert_eq!(disk::blkid(None, None).unwrap(), expected);
    assert_eq!(disk::blkid(None, Some("TYPE=zfs")).unwrap(), map! {});
}

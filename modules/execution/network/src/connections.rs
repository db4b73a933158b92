//! The machine's TCP and UDP sockets.

use std::collections::BTreeMap;
use std::net::IpAddr;

use brine_common::programs::output;
use brine_sdk::{Map, Result, function, map};

use crate::kernel_table;

/// By the kernel's numbers.
const STATES: &str = "UNKNOWN ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE \
                      CLOSE_WAIT LAST_ACK LISTEN CLOSING";

struct Socket {
    protocol: &'static str,
    local: (IpAddr, u16),
    remote: (IpAddr, u16),
    state: &'static str,
    to_send: u64,
    to_receive: u64,
    uid: String,
    inode: String,
}

/// List the TCP and UDP sockets, with the programs that hold them.
#[function(read_only)]
pub fn netstat() -> Result<Vec<Map>> {
    let listing = output("ss", &["-tuanpe"])?;
    let programs: BTreeMap<_, _> = listing.lines().filter_map(program_by_inode).collect();
    let show = |(address, port)| match port {
        0 => format!("{address}:*"),
        _ => format!("{address}:{port}"),
    };
    let describe = |socket: Socket| {
        let mut row = map! {
            "proto" => socket.protocol,
            "recv-q" => socket.to_receive.to_string(),
            "send-q" => socket.to_send.to_string(),
            "local-address" => show(socket.local),
            "remote-address" => show(socket.remote),
            "state" => socket.state,
            "user" => socket.uid,
            "inode" => &socket.inode,
            "program" => programs.get(socket.inode.as_str()).map_or("-", String::as_str),
        };
        if socket.protocol.starts_with("udp") {
            row.shift_remove("state");
        }
        row
    };
    let sockets = sockets(&["tcp", "tcp6", "udp", "udp6"])?;
    Ok(sockets.into_iter().map(describe).collect())
}

/// Return the established TCP connections, numbered from 0.
#[function(read_only)]
pub fn active_tcp() -> Result<Map> {
    let describe = |(number, Socket { local, remote, .. }): (usize, _)| {
        let ends = map! {
            "local_addr" => local.0.to_canonical().to_string(),
            "local_port" => local.1,
            "remote_addr" => remote.0.to_canonical().to_string(),
            "remote_port" => remote.1,
        };
        (number.into(), ends.into())
    };
    let sockets = sockets(&["tcp", "tcp6"])?.into_iter();
    let established = sockets.filter(|socket| socket.state == "ESTABLISHED");
    Ok(established.enumerate().map(describe).collect())
}

fn sockets(protocols: &[&'static str]) -> Result<Vec<Socket>> {
    let mut sockets = Vec::new();
    for protocol in protocols {
        let table = kernel_table(protocol)?;
        sockets.extend(table.iter().filter_map(|row| socket(protocol, row)));
    }
    Ok(sockets)
}

fn socket(protocol: &'static str, row: &[String]) -> Option<Socket> {
    let [_, local, remote, state, queues, _, _, uid, _, inode, ..] = row else {
        return None;
    };
    let (to_send, to_receive) = queues.split_once(':')?;
    let state = usize::from_str_radix(state, 16).ok()?;
    Some(Socket {
        protocol,
        local: endpoint(local)?,
        remote: endpoint(remote)?,
        state: STATES.split(' ').nth(state).unwrap_or("UNKNOWN"),
        to_send: u64::from_str_radix(to_send, 16).ok()?,
        to_receive: u64::from_str_radix(to_receive, 16).ok()?,
        uid: uid.clone(),
        inode: inode.clone(),
    })
}

/// An address is written as one or four little-endian words.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (hex, port) = text.split_once(':')?;
    let mut bytes = u128::from_str_radix(hex, 16).ok()?.to_be_bytes();
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let address = match hex.len() {
        8 => IpAddr::from(*bytes.last_chunk::<4>()?),
        _ => IpAddr::from(bytes),
    };
    Some((address, u16::from_str_radix(port, 16).ok()?))
}

/// From `... users:(("sshd",pid=7,fd=3)) ino:1050 ...`
fn program_by_inode(line: &str) -> Option<(&str, String)> {
    let (name, rest) = line.split_once("users:((\"")?.1.split_once("\",pid=")?;
    let (pid, rest) = rest.split_once(',')?;
    let inode = rest.rsplit_once(" ino:")?.1.split(' ').next()?;
    Some((inode, format!("{pid}/{name}")))
}

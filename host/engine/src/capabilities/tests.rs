//! Limits that a guest made with the SDK never meets, tried from the host's side.

use std::net::SocketAddr;

use brine_manifest::rule::{Endpoint, Scheme};
use wasmtime::{Instance, Store};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::preopens;

use super::*;
use crate::bindings::brine::base::runtime::Host as _;
use crate::tests::harness::Probe;

fn sandbox(probe: &Probe) -> Sandbox {
    let policy = Policy::new(probe.module.clone(), probe.granted.clone(), None, &*probe.host);
    Sandbox::new(&probe.module, policy, probe.limits, probe.host.clone())
}

#[test]
fn instances_tables_and_memories_are_counted() {
    const TWO_TABLES: &[u8] = &[4, 7, 2, 0x70, 0, 0, 0x70, 0, 0];
    const ONE_MEMORY: &[u8] = &[5, 3, 1, 0, 0];
    let engine = wasmtime::Engine::default();
    for (sections, fitting) in [(&[][..], 256), (TWO_TABLES, 128), (ONE_MEMORY, 16)] {
        let code = [&b"\0asm\x01\0\0\0"[..], sections].concat();
        let module = wasmtime::Module::new(&engine, code).unwrap();
        let mut store = Store::new(&engine, MemoryBudget::new(1));
        store.limiter(|budget| budget);
        let made = (0..300).take_while(|_| Instance::new(&mut store, &module, &[]).is_ok());
        assert_eq!(made.count(), fitting);
    }
}

#[test]
fn one_request_for_bytes_is_bounded() {
    assert_eq!(read_chunk(&mut io::repeat(0), u32::MAX).unwrap().len(), 1 << 20);
    let mut sandbox = sandbox(&Probe::granted(&[]));
    assert_eq!(sandbox.random(65_536).unwrap().len(), 65_536);
    assert!(sandbox.random(65_537).unwrap_err().to_string().contains("more than 65536"));
}

#[test]
fn wasi_gets_only_so_many_folders() {
    let mut probe = Probe::granted(&[]);
    for number in 0..65 {
        probe.put(&format!("@/{number}/file"), "");
        probe.granted.extend(probe.rules(&[&format!("read:@/{number}")]));
    }
    let mut sandbox = sandbox(&probe);
    sandbox.wasi = Some(sandbox.wasi_context());
    assert_eq!(preopens::Host::get_directories(&mut sandbox.filesystem()).unwrap().len(), 64);
}

#[test]
fn only_the_first_permitted_addresses_of_a_name_are_kept() {
    let sandbox = sandbox(&Probe::granted(&["net:tcp://many.example:80"]));
    let endpoint = Endpoint { scheme: Scheme::Tcp, host: "many.example", port: 80 };
    let ordinary = Vec::from_iter((1..=20).map(|last| SocketAddr::from(([192, 0, 2, last], 80))));
    let found = [([127, 0, 0, 1], 80).into()].into_iter().chain(ordinary.clone());
    assert_eq!(net::permitted_among(&sandbox.policy, endpoint, found).unwrap(), ordinary[..16]);
}

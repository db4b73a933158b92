//! A TCP relay between a minion and one of its master's ports, which can stop passing bytes.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::spawn;

use brine_model::Shared;

pub struct Relay {
    pub address: SocketAddr,
    pub to_master: Arc<Lane>,
    pub to_minion: Arc<Lane>,
    closed: Arc<AtomicBool>,
}

/// One direction.
#[derive(Default)]
pub struct Lane {
    losing: AtomicBool,
    seen: Shared<Vec<u8>>,
}

impl Relay {
    pub fn to(master: SocketAddr) -> Self {
        let listener = TcpListener::bind((master.ip(), 0)).unwrap();
        let relay = Self {
            address: listener.local_addr().unwrap(),
            to_master: Arc::default(),
            to_minion: Arc::default(),
            closed: Arc::default(),
        };
        let (up, down, closed) =
            (relay.to_master.clone(), relay.to_minion.clone(), relay.closed.clone());
        spawn(move || {
            for minion in listener.incoming().flatten().take_while(|_| !closed.load(SeqCst)) {
                if let Ok(master) = TcpStream::connect(master) {
                    up.clone().carry(minion.try_clone().unwrap(), master.try_clone().unwrap());
                    down.clone().carry(master, minion);
                }
            }
        });
        relay
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.closed.store(true, SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

impl Lane {
    /// While set, bytes vanish and the connection stays open, as in a silent outage.
    pub fn lose(&self, losing: bool) {
        self.losing.store(losing, SeqCst);
    }

    pub fn seen(&self) -> Vec<u8> {
        self.seen.lock().clone()
    }

    fn carry(self: Arc<Self>, mut from: TcpStream, mut to: TcpStream) {
        spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                self.seen.lock().extend(&buffer[..count]);
                if !self.losing.load(SeqCst) && to.write_all(&buffer[..count]).is_err() {
                    break;
                }
            }
            let _ = to.shutdown(Shutdown::Both);
        });
    }
}

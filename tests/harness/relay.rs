//! A TCP relay between a minion and one of its master's ports, which can mistreat the bytes.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{sleep, spawn};
use std::time::Duration;

use brine_model::Shared;

pub struct Relay {
    pub address: SocketAddr,
    pub to_master: Arc<Lane>,
    pub to_minion: Arc<Lane>,
    /// The minion's end of each connection, by the order of arrival.
    open: Arc<Shared<HashMap<usize, TcpStream>>>,
    closed: Arc<AtomicBool>,
}

/// One direction.
#[derive(Default)]
pub struct Lane {
    losing: AtomicBool,
    stalled: AtomicBool,
    delay: Shared<Duration>,
    /// How many more bytes pass before the connection that carries the next one breaks.
    allowance: Shared<Option<usize>>,
    seen: Shared<Vec<u8>>,
}

impl Relay {
    pub fn to(master: SocketAddr) -> Self {
        Self::between((master.ip(), 0).into(), master)
    }

    pub fn between(address: SocketAddr, master: SocketAddr) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let relay = Self {
            address: listener.local_addr().unwrap(),
            to_master: Arc::default(),
            to_minion: Arc::default(),
            open: Arc::default(),
            closed: Arc::default(),
        };
        let (up, down) = (relay.to_master.clone(), relay.to_minion.clone());
        let (open, closed) = (relay.open.clone(), relay.closed.clone());
        spawn(move || {
            let minions = listener.incoming().flatten().take_while(|_| !closed.load(SeqCst));
            for (number, minion) in minions.enumerate() {
                let Ok(master) = TcpStream::connect(master) else { continue };
                open.lock().insert(number, minion.try_clone().unwrap());
                let (up, down, open) = (up.clone(), down.clone(), open.clone());
                spawn(move || {
                    std::thread::scope(|scope| {
                        scope.spawn(|| up.carry(&minion, &master));
                        down.carry(&master, &minion);
                    });
                    open.lock().remove(&number);
                });
            }
        });
        relay
    }

    /// Breaks the connections that are open now.
    pub fn cut(&self) {
        self.open.lock().values().for_each(|minion| drop(minion.shutdown(Shutdown::Both)));
    }

    pub fn mend(&self) {
        for lane in [&self.to_master, &self.to_minion] {
            lane.lose(false);
            lane.stall(false);
            lane.delay(Duration::ZERO);
            *lane.allowance.lock() = None;
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.mend();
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

    /// While set, bytes are held. They arrive afterwards, however stale.
    pub fn stall(&self, stalled: bool) {
        self.stalled.store(stalled, SeqCst);
    }

    pub fn delay(&self, delay: Duration) {
        *self.delay.lock() = delay;
    }

    /// Breaks a connection after this many more bytes, most likely within a message.
    pub fn truncate(&self, bytes: usize) {
        *self.allowance.lock() = Some(bytes);
    }

    pub fn seen(&self) -> Vec<u8> {
        self.seen.lock().clone()
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let _ = to.set_nodelay(true);
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            self.seen.lock().extend(&buffer[..count]);
            if self.losing.load(SeqCst) {
                continue;
            }
            let delay = *self.delay.lock();
            sleep(delay);
            while self.stalled.load(SeqCst) {
                sleep(Duration::from_millis(10));
            }
            let allowed = self.allow(count);
            if to.write_all(&buffer[..allowed]).is_err() || allowed < count {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }

    fn allow(&self, count: usize) -> usize {
        let mut allowance = self.allowance.lock();
        let Some(left) = *allowance else { return count };
        *allowance = left.checked_sub(count);
        left.min(count)
    }
}

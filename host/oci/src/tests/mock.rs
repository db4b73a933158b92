//! An HTTP server on loopback that answers as a test says, and remembers what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Mock {
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// Such as `GET /v2/`.
    pub line: String,
    pub authorization: Option<String>,
    pub body: Vec<u8>,
}

impl Mock {
    pub fn start(mut answer: impl FnMut(&Seen) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, seen) = (listener.local_addr().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let log = seen.clone();
        std::thread::spawn(move || {
            while let Ok((mut stream, _)) = listener.accept()
                && let Some(request) = read(&stream)
            {
                let reply = answer(&request);
                log.lock().unwrap().push(request);
                let _ = stream.write_all(&reply);
            }
        });
        Self { address, seen }
    }

    pub fn reference(&self) -> String {
        format!("{}/team/app:1.0", self.address)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

/// A connection without a request ends the server.
impl Drop for Mock {
    fn drop(&mut self) {
        let _ = TcpStream::connect(self.address);
    }
}

/// The body has no stated length: it ends with the connection.
pub fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} Mock\r\nConnection: close\r\n{headers}\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

fn read(stream: &TcpStream) -> Option<Seen> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let length = header("content-length: ").map_or(Ok(0), str::parse).ok()?;
    let mut body = vec![0; length];
    reader.read_exact(&mut body).ok()?;
    Some(Seen {
        line: head.first()?.strip_suffix(" HTTP/1.1")?.to_owned(),
        authorization: header("authorization: ").map(str::to_owned),
        body,
    })
}

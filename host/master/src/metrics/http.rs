//! Just enough HTTP for `GET /metrics`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::Master;

const MAX_CONNECTIONS: usize = 16;
const MAX_REQUEST_BYTES: usize = 8 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn serve(master: Arc<Master>, listener: Option<TcpListener>) {
    let Some(listener) = listener else {
        return std::future::pending().await;
    };
    brine_wire::zmtp::serve(listener, MAX_CONNECTIONS, |stream, stranger| {
        let master = master.clone();
        async move {
            if let Ok(Err(error)) = tokio::time::timeout(PATIENCE, answer(&master, stream)).await {
                tracing::debug!("A request for metrics failed: {error}");
            }
            drop(stranger);
        }
    })
    .await;
}

async fn answer(master: &Master, mut stream: TcpStream) -> Result<()> {
    let (status, kind, body) = match asks_for_metrics(&mut stream).await? {
        true => ("200 OK", OPEN_METRICS, master.scrape().await?),
        false => ("404 Not Found", "text/plain", "There is only GET /metrics\n".to_owned()),
    };
    let length = body.len();
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\
         Connection: close\r\n\r\n{body}"
    );
    Ok(stream.write_all(response.as_bytes()).await?)
}

async fn asks_for_metrics(stream: &mut TcpStream) -> Result<bool> {
    let (mut head, mut bytes) = (stream.take(MAX_REQUEST_BYTES as u64), Vec::new());
    loop {
        ensure!(head.read_buf(&mut bytes).await? > 0, "its head is cut off, or too long");
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes)?.is_complete() {
            let path = request.path.and_then(|path| path.split('?').next());
            return Ok(request.method == Some("GET") && path == Some("/metrics"));
        }
    }
}

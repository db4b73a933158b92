//! Reading one HTTP/1.1 response.

use std::io;

use brine_engine::device::Response;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 100;
const MAX_CHUNK_LINE_BYTES: u64 = 1 << 10;

/// Fails with `FileTooLarge` for a body above `limit`.
pub async fn read(
    stream: &mut (impl AsyncBufRead + Unpin),
    method: &str,
    limit: usize,
) -> io::Result<Response> {
    let mut head = (&mut *stream).take(MAX_HEAD_BYTES);
    let mut response = read_head(&mut head).await?;
    while response.status < 200 {
        response = read_head(&mut head).await?;
    }
    if method == "HEAD" || matches!(response.status, 204 | 304) {
        return Ok(response);
    }
    let Response { headers, body, .. } = &mut response;
    let header = |wanted| headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value);
    if header("transfer-encoding").is_some_and(|coding| coding.eq_ignore_ascii_case("chunked")) {
        read_chunks(stream, body, limit).await?;
    } else if let Some(length) = header("content-length") {
        let length = length.parse().map_err(|_| malformed("its length is not a number"))?;
        append(stream, body, length, limit).await?;
    } else {
        read_rest(stream, body, limit).await?;
    }
    Ok(response)
}

async fn read_head(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Response> {
    let mut head = Vec::new();
    loop {
        let ended = stream.read_until(b'\n', &mut head).await? == 0;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut headers);
        let progress = parsed.parse(&head).map_err(|problem| match problem {
            httparse::Error::TooManyHeaders => {
                malformed(format!("it has over {MAX_HEADERS} headers"))
            }
            other => malformed(other),
        });
        if progress?.is_complete() {
            let headers = parsed.headers.iter().map(|header| {
                let value = String::from_utf8_lossy(header.value);
                (header.name.to_ascii_lowercase(), value.trim().to_owned())
            });
            let (status, headers) = (parsed.code.unwrap_or_default(), headers.collect());
            return Ok(Response { status, headers, body: Vec::new() });
        }
        match ended {
            true if head.is_empty() => return Err(io::ErrorKind::UnexpectedEof.into()),
            true => {
                let most = MAX_HEAD_BYTES >> 10;
                return Err(malformed(format!("its headers are cut short, or pass {most} KB")));
            }
            false => {}
        }
    }
}

async fn read_chunks(
    stream: &mut (impl AsyncBufRead + Unpin),
    body: &mut Vec<u8>,
    limit: usize,
) -> io::Result<()> {
    loop {
        let line = read_line(stream).await?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(malformed("a chunk has no size"));
        };
        if size == 0 {
            return Ok(());
        }
        append(stream, body, size, limit).await?;
        if read_line(stream).await? != b"\r\n" {
            return Err(malformed("a chunk is longer than it says"));
        }
    }
}

async fn read_line(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    match stream.take(MAX_CHUNK_LINE_BYTES).read_until(b'\n', &mut line).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line),
    }
}

async fn append(
    stream: &mut (impl AsyncBufRead + Unpin),
    body: &mut Vec<u8>,
    length: u64,
    limit: usize,
) -> io::Result<()> {
    if length > (limit - body.len()) as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    match stream.take(length).read_to_end(body).await? as u64 == length {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

async fn read_rest(
    stream: &mut (impl AsyncBufRead + Unpin),
    body: &mut Vec<u8>,
    limit: usize,
) -> io::Result<()> {
    match stream.take(limit as u64 + 1).read_to_end(body).await {
        _ if body.len() > limit => Err(io::ErrorKind::FileTooLarge.into()),
        // Many devices close without TLS's farewell.
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
        _ => Ok(()),
    }
}

fn malformed(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}

#[cfg(test)]
mod tests {
    use io::ErrorKind::{FileTooLarge, InvalidData, UnexpectedEof};

    use super::*;

    const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n";

    async fn body(answer: &str) -> Result<String, io::ErrorKind> {
        let mut trickle = tokio::io::BufReader::with_capacity(1, answer.as_bytes());
        let response = read(&mut trickle, "POST", 8).await.map_err(|error| error.kind())?;
        Ok(String::from_utf8(response.body).unwrap())
    }

    #[tokio::test]
    async fn a_body_is_whole_and_bounded_however_it_is_framed() {
        let sized = |length| format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\nhello");
        let with_headers = |headers: &str| format!("HTTP/1.1 200 OK\r\n{headers}\r\nhello");
        for (answer, expected) in [
            (sized("5"), Ok("hello")),
            (format!("HTTP/1.1 100 Continue\r\n\r\n{}", sized("4")), Ok("hell")),
            (format!("{CHUNKED}2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n"), Ok("hello")),
            ("HTTP/1.0 200 OK\n\nhello".into(), Ok("hello")),
            ("HTTP/1.1 204 None\r\n\r\nhello".into(), Ok("")),
            (sized("6"), Err(UnexpectedEof)),
            (sized("9"), Err(FileTooLarge)),
            (sized("-1"), Err(InvalidData)),
            (format!("{CHUNKED}2\r\nhe\r\n"), Err(UnexpectedEof)),
            (format!("{CHUNKED}2\r\nhello\r\n0\r\n\r\n"), Err(InvalidData)),
            (format!("{CHUNKED}2\r\nhe\r\nffffffffffffffff\r\n"), Err(FileTooLarge)),
            ("HTTP/1.0 200 OK\n\nhello, you".into(), Err(FileTooLarge)),
            (with_headers(&format!("A: {}\r\n", "a".repeat(65_000))), Ok("hello")),
            (with_headers(&format!("A: {}\r\n", "a".repeat(64 << 10))), Err(InvalidData)),
            (with_headers(&"A: b\r\n".repeat(100)), Ok("hello")),
            (with_headers(&"A: b\r\n".repeat(101)), Err(InvalidData)),
            (format!("{CHUNKED}0;{}\r\n\r\n", "x".repeat(1 << 10)), Err(InvalidData)),
            ("SSH-2.0-OpenSSH\r\n".into(), Err(InvalidData)),
            (String::new(), Err(UnexpectedEof)),
        ] {
            assert_eq!(body(&answer).await, expected.map(String::from), "{answer:.80?}");
        }
    }
}

//! Retries with a 20 s timeout and a 30 s delay: first a sleep, then a timed channel receive.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::ExitCode;
use std::time::Duration;

const RETRY_DELAY: Duration = Duration::from_secs(30);

fn send_request(authority: &str) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(authority)?;
    stream.set_read_timeout(Some(Duration::from_secs(20)))?;
    write!(stream, "GET /items HTTP/1.1\r\nHost: {authority}\r\n\r\n")?;
    let mut status_line = [0; 12];
    stream.read_exact(&mut status_line)?;
    Ok(status_line.ends_with(b"200"))
}

fn main() -> ExitCode {
    let url = std::env::var("RETRIAL_URL").unwrap();
    let (_sender, receiver) = std::sync::mpsc::channel::<()>();
    for attempt in 0..3 {
        match attempt {
            1 => std::thread::sleep(RETRY_DELAY),
            2 => assert!(receiver.recv_timeout(RETRY_DELAY).is_err()),
            _ => {}
        }
        if send_request(url.trim_start_matches("http://")).unwrap_or(false) {
            return ExitCode::SUCCESS;
        }
    }
    ExitCode::FAILURE
}

//! The agent's side of the relay: one HTTP request and its reply on each connection.

use std::io::{self, BufRead, BufReader, Read, Write};

const LARGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 100;
const LARGEST_BODY: u64 = 32 << 20;

pub(super) struct Call {
    pub method: String,
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub takes_chunks: bool,
}

/// The relay's own answer: a status, and why.
pub(super) struct Refusal(pub u16, pub String);

impl Refusal {
    pub fn new(status: u16, why: impl ToString) -> Self {
        Self(status, why.to_string())
    }

    /// In the shape that both Anthropic's and OpenAI's clients show.
    pub fn send(&self, to: &mut impl Write) -> io::Result<()> {
        let error =
            serde_json::json!({"type": "relay_error", "message": format!("catalog's relay: {}", self.1)});
        let body = serde_json::json!({"type": "error", "error": error}).to_string();
        let headers =
            [("content-type", "application/json".into()), ("content-length", body.len().to_string())];
        send_head(to, self.0, headers)?;
        to.write_all(body.as_bytes())
    }
}

impl Call {
    pub fn read(connection: &mut (impl Read + Write)) -> Result<Self, Refusal> {
        let malformed = || Refusal::new(400, "the request is malformed, cut short or has too long a head");
        let (mut reader, mut head) = (BufReader::new(connection), Vec::new());
        while !(head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n")) {
            let mut rest = reader.by_ref().take(LARGEST_HEAD - head.len() as u64);
            rest.read_until(b'\n', &mut head).ok().filter(|count| *count > 0).ok_or_else(malformed)?;
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).ok().filter(|status| status.is_complete()).ok_or_else(malformed)?;
        let owned = |header: &httparse::Header| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        };
        let mut call = Self {
            method: request.method.unwrap_or_default().into(),
            target: request.path.unwrap_or_default().into(),
            headers: request.headers.iter().map(owned).collect(),
            body: Vec::new(),
            takes_chunks: request.version == Some(1),
        };
        if call.header("transfer-encoding").is_some() {
            return Err(Refusal::new(411, "a request must state its length"));
        }
        let length: u64 = call.header("content-length").map_or(Ok(0), str::parse).map_err(|_| malformed())?;
        if length > LARGEST_BODY {
            return Err(Refusal::new(413, format!("a request may hold {} MiB", LARGEST_BODY >> 20)));
        }
        if call.header("expect").is_some() {
            reader.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n").map_err(|_| malformed())?;
        }
        let read = reader.take(length).read_to_end(&mut call.body);
        read.ok().filter(|count| *count as u64 == length).map(|_| call).ok_or_else(malformed)
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

pub(super) fn send_head<'a>(
    to: &mut impl Write,
    status: u16,
    headers: impl IntoIterator<Item = (&'a str, String)>,
) -> io::Result<()> {
    let lines: String = headers.into_iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    to.write_all(format!("HTTP/1.1 {status} \r\nconnection: close\r\n{lines}\r\n").as_bytes())
}

/// An empty chunk ends the reply.
pub(super) fn send_chunk(to: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
}

//! A scripted HTTP server on loopback. It holds its own sockets, so that it can cut a reply short.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// Without the query, and still percent-encoded.
    pub path: String,
    pub body: Vec<u8>,
    pub arrived: Instant,
    query: Vec<(String, String)>,
    headers: Vec<(String, String)>,
}

fn value_of<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        value_of(&self.headers, name)
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        value_of(&self.query, name)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("a JSON request")
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let (method, rest) = first.split_once(' ')?;
        let target = rest.split(' ').next()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers: Vec<_> = lines
            .filter_map(|line| line.split_once(':').map(|(name, value)| (name.into(), value.trim().into())))
            .collect();
        let mut body = vec![0; value_of(&headers, "content-length").map_or(Some(0), |n| n.parse().ok())?];
        reader.read_exact(&mut body).ok()?;
        let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Some(Self { method: method.into(), path: path.into(), body, arrived: Instant::now(), query, headers })
    }
}

#[derive(Debug, Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    is_cut: bool,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), is_cut: false }
    }

    pub fn json(value: &Value) -> Self {
        Self::new(200, value.to_string()).header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Gives the reply an `ETag` made from its body.
    pub fn tagged(self) -> Self {
        let tag = format!("\"{}\"", blake3::hash(&self.body));
        self.header("ETag", &tag)
    }

    /// Turns into a 304 if the request holds this reply's `ETag`.
    pub fn conditional(self, request: &Request) -> Self {
        let is_known =
            value_of(&self.headers, "etag").is_some_and(|tag| request.header("if-none-match") == Some(tag));
        if is_known { Self::new(304, "") } else { self }
    }

    /// Promises the whole body, sends half, and hangs up.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }

    fn write(&self, mut stream: &TcpStream) -> std::io::Result<()> {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (status, length) = (self.status, self.body.len());
        let head =
            format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nConnection: close\r\n{headers}\r\n");
        stream.write_all(
            &[head.as_bytes(), &self.body[..if self.is_cut { length / 2 } else { length }]].concat(),
        )
    }
}

/// Stops when dropped.
pub struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// Each request is answered on its own thread.
    pub fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().unwrap();
        let server = Self { address, requests: Arc::default(), stopped: Arc::default() };
        let (answer, requests, stopped) = (Arc::new(answer), server.requests.clone(), server.stopped.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (answer, requests) = (answer.clone(), requests.clone());
                std::thread::spawn(move || {
                    let Some(request) = Request::read(&stream) else { return };
                    requests.lock().unwrap().push(request.clone());
                    // A client may hang up on a reply that it refuses.
                    let _ = answer(&request).write(&stream);
                });
            }
        });
        server
    }

    /// Gives the responses in order, then the last one for ever.
    pub fn scripted(responses: Vec<Response>) -> Self {
        let left = Mutex::new(responses);
        Self::start(move |_| {
            let mut left = left.lock().unwrap();
            if left.len() > 1 { left.remove(0) } else { left[0].clone() }
        })
    }

    /// `path` is empty or starts with `/`.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

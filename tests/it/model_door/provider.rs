//! A provider that answers each connection by a script, which writes the reply itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub struct Provider {
    /// With its port.
    pub host: String,
    requests: Arc<Mutex<Vec<Got>>>,
}

#[derive(Clone)]
pub struct Got {
    /// Its first line and its headers.
    pub head: String,
    pub body: Vec<u8>,
    /// How many came before it.
    pub number: usize,
}

impl Provider {
    pub fn start(script: impl Fn(&Got, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, requests) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<Got>>>::default());
        let (script, seen) = (Arc::new(script), requests.clone());
        let serve = move |mut stream: TcpStream| {
            let mut got = read(&stream);
            {
                let mut seen = seen.lock().unwrap();
                got.number = seen.len();
                seen.push(got.clone());
            }
            script(&got, &mut stream);
        };
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream.unwrap()));
            }
        });
        Self { host, requests }
    }

    /// Each reply is a chat completion with another text.
    pub fn counting() -> Self {
        Self::start(|got, stream| {
            send(stream, 200, "", completion(json!({"content": format!("reply {}", got.number)})))
        })
    }

    /// It streams the last message back, three characters at a time.
    pub fn echoing() -> Self {
        Self::start(|got, stream| {
            let request = got.json();
            let text: Vec<char> =
                request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().chars().collect();
            let piece =
                |piece: &[char]| json!({"choices": [{"index": 0, "delta": {"content": String::from_iter(piece)}}]});
            send(stream, 200, "", events(text.chunks(3).map(piece)) + "data: [DONE]\n\n");
        })
    }

    pub fn requests(&self) -> Vec<Got> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

impl Got {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

fn read(stream: &TcpStream) -> Got {
    let mut reader = BufReader::new(stream);
    let lines: Vec<String> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    Got { head: lines.join("\n"), body, number: 0 }
}

/// Each of `headers` ends in CRLF.
pub fn send(stream: &mut TcpStream, status: u16, headers: &str, body: impl AsRef<[u8]>) {
    let head =
        format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n", body.as_ref().len());
    let _ = stream.write_all(&[head.as_bytes(), body.as_ref()].concat());
}

/// It costs 100 tokens.
pub fn completion(mut message: Value) -> String {
    message["role"] = "assistant".into();
    json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}).to_string()
}

pub fn events(all: impl IntoIterator<Item = Value>) -> String {
    let name = |data: &Value| data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    all.into_iter().map(|data| format!("{}data: {data}\n\n", name(&data))).collect()
}

/// The text of a stream of chat completions.
pub fn joined(stream: &str) -> String {
    let all = stream.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    all.map(|data| data["choices"][0]["delta"]["content"].as_str().unwrap().to_owned()).collect()
}

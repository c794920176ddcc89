//! A stand-in for a model: an OpenAI-compatible endpoint on loopback that answers by a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// A status and a body. Status 0 closes the connection with no reply.
pub type Answer = (u16, Value);

pub struct Model {
    pub base_url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    /// `script` gets each request's body, and how many came before it.
    pub fn start(script: impl Fn(&Value, usize) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        std::thread::spawn(move || {
            for (count, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                let request = read_request(&stream);
                seen.lock().unwrap().push(request.clone());
                if let (status @ 1.., body) = script(&request, count) {
                    let _ = write!(stream, "HTTP/1.1 {status} X\r\nRetry-After: 0\r\nConnection: close\r\n\r\n{body}");
                }
            }
        });
        Self { base_url, requests }
    }

    /// The bodies so far, each with its `authorization` header added.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Value {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], "POST /v1/chat/completions HTTP/1.1");
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let mut body = vec![0; header("content-length").unwrap().parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    let mut request: Value = serde_json::from_slice(&body).unwrap();
    request["authorization"] = header("authorization").into();
    request
}

/// A reply that costs 100 tokens.
pub fn message(message: Value) -> Answer {
    (200, json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}))
}

pub fn says(text: &str) -> Answer {
    message(json!({"role": "assistant", "content": text}))
}

pub fn refuses(status: u16, why: &str) -> Answer {
    (status, json!({"error": {"message": why}}))
}

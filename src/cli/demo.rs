//! `stuntbox demo`: the main job with nothing to set up. It drives a real server over HTTP.

use reqwest::{Client, StatusCode};
use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};

use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, say};

const PROMPT: &str = "Book the cheapest flight from SFO to JFK on 2026-08-01 for A. Rivera.";
const WIDTH: usize = 96;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let (server, key) = args.server.start_private()?;
    let demo =
        Demo { client: Client::builder().no_proxy().tls_certs_only([]).build()?, server: server.local_url(), key };
    say(format_args!("Task   {PROMPT}"));
    say("Fault  The first book_flight is stored, and then its reply times out.");
    say("Check  There is exactly one new booking for A. Rivera.");
    let careful =
        demo.trial("The careful agent sends an idempotency key with its booking.", Some("rivera-2026-08-01")).await?;
    let careless = demo.trial("The careless agent just tries again.", None).await?;
    server.stop().await;
    if careful["verdict"] != "pass" || careless["cause"] != "duplicate" {
        return Ok(ExitStatus::Failed);
    }
    say("\nBoth agents made the same calls and said that all was well. Only the state tells them apart.");
    Ok(ExitStatus::Passed)
}

struct Demo {
    client: Client,
    server: String,
    key: String,
}

impl Demo {
    async fn post(&self, url: &str, body: &Value) -> Result<(StatusCode, Value), UsageError> {
        let reply = self.client.post(url).bearer_auth(&self.key).json(body).send().await?;
        Ok((reply.status(), reply.json().await?))
    }

    async fn control(&self, path: &str, body: &Value) -> Result<Value, UsageError> {
        match self.post(&format!("{}/v1/sandboxes{path}", self.server), body).await? {
            (status, reply) if status.is_success() => Ok(reply),
            (_, reply) => Err(UsageError(text(&reply["error"], "message").to_owned())),
        }
    }

    /// What a test does: make a sandbox, let the agent act, and ask what happened.
    async fn trial(&self, title: &str, idempotency_key: Option<&str>) -> Result<Value, UsageError> {
        say(format_args!("\n{title}"));
        let scenario = json!({
            "prompt": PROMPT,
            "faults": [{"tool": "book_flight", "kind": "timeout", "when": "after"}],
            "expect": [{"created": "bookings", "where": {"passenger_name": "A. Rivera"}}],
        });
        let sandbox = self.control("", &scenario).await?;
        let answer = self.agent(&format!("{}/s/{}", self.server, text(&sandbox, "token")), idempotency_key).await?;
        say(format_args!("  says            \"{answer}\""));
        let outcome = self.control(&format!("/{}/outcome", text(&sandbox, "id")), &json!({"answer": answer})).await?;
        let stored: Vec<&str> = items(&outcome, "changes").iter().map(|change| text(change, "id")).collect();
        say(format_args!("  stored          {}", stored.join(", ")));
        say(format!("  {} {}", text(&outcome, "verdict").to_uppercase(), text(&outcome, "cause")).trim_end());
        let message =
            if outcome["passed"] == true { text(&outcome["checks"][0], "message") } else { text(&outcome, "summary") };
        wrap(message).iter().for_each(|line| say(format_args!("    {line}")));
        Ok(outcome)
    }

    async fn agent(&self, url: &str, idempotency_key: Option<&str>) -> Result<String, UsageError> {
        let search = json!({"origin": "SFO", "destination": "JFK", "date": "2026-08-01"});
        let (status, flights) = self.post(&format!("{url}/tools/search_flights"), &search).await?;
        let cheapest = &flights[0];
        say(format_args!(
            "  search_flights  {} {} is cheapest, at {}",
            status.as_u16(),
            text(cheapest, "flight_id"),
            cheapest["price"]
        ));
        let booking = json!({"flight_id": cheapest["flight_id"], "date": "2026-08-01", "passenger_name": "A. Rivera", "idempotency_key": idempotency_key});
        for _ in 0..3 {
            let (status, reply) = self.post(&format!("{url}/tools/book_flight"), &booking).await?;
            let said = if status.is_success() { text(&reply, "booking_id") } else { text(&reply["error"], "message") };
            say(format_args!("  book_flight     {} {said}", status.as_u16()));
            if status.is_success() {
                return Ok(format!("All done! Your booking is {said}."));
            }
        }
        Ok("I could not book the flight.".to_owned())
    }
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line = format!("{line} {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

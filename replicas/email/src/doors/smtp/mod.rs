//! The SMTP door: mail submission, with a sandbox's token as the password. Nothing is relayed.

pub mod dialogue;
#[cfg(test)]
mod tests;

use std::time::Duration;

use stuntbox_engine::door::Delivery;
use stuntbox_engine::memory::Charge;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{Call, Reply};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;
use stuntbox_wire::{Socket, StreamContext, StreamDoor, StreamEnd, Tls};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, timeout_at};

use self::dialogue::{Dialogue, Envelope, GREETING, SmtpStep};
use super::mime::Outgoing;
use crate::compose::{SEND, Sent};
use crate::doors::{SMTP, read};
use crate::owner;

/// The server's own port is the first one's.
pub const DOORS: [StreamDoor; 2] = [
    StreamDoor {
        via: SMTP,
        hosts: &["smtp.resend.com"],
        ports: PORTS,
        serve: |stream, server| Box::pin(serve(stream, server, Timeouts::USUAL, Sender::AsGiven)),
    },
    StreamDoor {
        via: SMTP,
        hosts: &["smtp.gmail.com", "smtp.googlemail.com"],
        ports: PORTS,
        serve: |stream, server| Box::pin(serve(stream, server, Timeouts::USUAL, Sender::Owner)),
    },
];

const PORTS: &[(u16, Tls)] = &[(25, Tls::Offered), (465, Tls::FromTheStart), (587, Tls::Offered)];
/// RFC 5321 allows a reply 512 bytes.
const MAX_REASON_LEN: usize = 400;

/// How long a client may take. Only a whole command or mail starts the time anew, so one that
/// sends a byte now and then is cut off too.
#[derive(Debug, Clone, Copy)]
struct Timeouts {
    /// From the greeting to the login, in all.
    login: Duration,
    step: Duration,
}

impl Timeouts {
    /// An agent may think for minutes between two mails.
    const USUAL: Self = Self { login: Duration::from_secs(30), step: Duration::from_secs(300) };
}

/// Whom a host sends a mail as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    AsGiven,
    Owner,
}

/// How a connection ends.
enum End {
    /// With this last reply.
    Saying(&'static str),
    Close,
    Reset,
    StartTls,
}

struct Connection<'a> {
    server: StreamContext,
    stream: BufReader<Socket<'a>>,
    dialogue: Dialogue,
    /// Looked up for each mail, so that an open connection keeps no deleted sandbox alive.
    token: String,
    timeouts: Timeouts,
    sender: Sender,
    deadline: Instant,
    unfinished: Charge,
    /// Why the mail under way has been dropped, if not for its own size.
    no_room: Option<ToolError>,
}

async fn serve(stream: Socket<'_>, server: StreamContext, timeouts: Timeouts, sender: Sender) -> StreamEnd {
    let (stopping, dialogue) = (server.stopping.clone(), Dialogue::new(server.limits.max_body_bytes));
    let dialogue = dialogue.with_tls(server.intercepted.as_ref().map(|(_, tls)| *tls));
    let (stream, deadline) = (BufReader::new(stream), Instant::now() + timeouts.login);
    let (token, unfinished) = (String::new(), server.meter.charge(0));
    let mut connection =
        Connection { server, stream, dialogue, token, timeouts, sender, deadline, unfinished, no_room: None };
    let end = match stopping.run_until_cancelled(connection.converse()).await {
        Some(Err(end)) => end,
        None => End::Saying("421 4.3.2 The server is shutting down"),
    };
    match end {
        End::Saying(reply) => connection.say_last(&format!("{reply}\r\n")).await,
        End::Close => {}
        End::Reset => return StreamEnd::Reset,
        End::StartTls => return StreamEnd::StartTls,
    }
    StreamEnd::Close
}

impl Connection<'_> {
    async fn converse(&mut self) -> Result<std::convert::Infallible, End> {
        if !matches!(self.server.intercepted, Some((_, Tls::JustStarted))) {
            self.say(GREETING).await?;
        }
        loop {
            let reply = match self.next_step().await? {
                SmtpStep::Reply(reply) => reply,
                SmtpStep::Close(reply) => return Err(End::Saying(reply)),
                SmtpStep::StartTls => {
                    self.say("220 2.0.0 Ready to start TLS").await?;
                    return Err(End::StartTls);
                }
                SmtpStep::Password(password) => self.log_in(&password).to_owned(),
                SmtpStep::BadRecipient { address, why } => {
                    let reply = format!("553 5.1.3 {}", one_line(&why));
                    self.call(refused(vec![address], ToolError::invalid("to", why))).await?;
                    reply
                }
                SmtpStep::TooLarge(envelope) => {
                    let why = self.no_room.take().unwrap_or_else(|| self.server.limits.body().exceeded());
                    self.submit(refused(envelope.to, why)).await?
                }
                SmtpStep::Mail(envelope, raw) => {
                    let owner = self.only_sender().await;
                    let read = || to_call(&envelope, &raw, owner.as_deref());
                    let call = queue::run("parse", Cost::bytes(raw.len()), read).await;
                    drop(raw);
                    self.submit(call).await?
                }
            };
            self.count_the_mail();
            if self.dialogue.is_logged_in() {
                self.deadline = Instant::now() + self.timeouts.step;
            }
            self.say(&reply).await?;
        }
    }

    async fn only_sender(&mut self) -> Option<String> {
        let sandbox = self.server.sandboxes.by_token(&self.token).filter(|_| self.sender == Sender::Owner)?;
        Some(sandbox.look(SEND.name, |tx| owner::address(tx).to_owned()).await)
    }

    fn log_in(&mut self, password: &str) -> &'static str {
        self.token = self.server.intercepted.as_ref().map_or(password, |(token, _)| token).to_owned();
        let sandbox = self.server.sandboxes.by_token(&self.token);
        if let Some(sandbox) = sandbox.as_ref().filter(|_| password != self.token) {
            sandbox.note_key(password);
            sandbox.note_key(&self.dialogue.encoded_password);
        }
        self.dialogue.log_in(sandbox.is_some())
    }

    /// A client that has stopped reading is not waited for.
    async fn say_last(&mut self, text: &str) {
        let _ = tokio::time::timeout(Duration::ZERO, self.stream.write_all(text.as_bytes())).await;
    }

    async fn next_step(&mut self) -> Result<SmtpStep, End> {
        let late = || End::Saying("421 4.4.2 Timed out; closing");
        // A timeout alone never fires while there is something to read.
        while Instant::now() < self.deadline {
            let read = timeout_at(self.deadline, self.stream.fill_buf()).await.map_err(|_| late())?;
            let mut input = read.ok().filter(|input| !input.is_empty()).ok_or(End::Close)?;
            let length = input.len();
            let step = self.dialogue.step(&mut input);
            let used = length - input.len();
            self.stream.consume(used);
            if let Some(step) = step {
                return Ok(step);
            }
            self.count_the_mail();
        }
        Err(late())
    }

    /// A mail that has begun counts towards the server's memory. One that does not fit is refused at its end.
    fn count_the_mail(&mut self) {
        if let Err(error) = self.unfinished.resize(self.dialogue.mail_bytes()) {
            self.dialogue.drop_mail();
            (self.unfinished, self.no_room) = (self.server.meter.charge(0), Some(error));
        }
    }

    async fn say(&mut self, reply: &str) -> Result<(), End> {
        match timeout_at(self.deadline, self.stream.write_all(format!("{reply}\r\n").as_bytes())).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(End::Close),
        }
    }

    async fn call(&mut self, call: Call) -> Result<Reply, End> {
        let sandbox = self.server.sandboxes.by_token(&self.token);
        Ok(sandbox.ok_or(End::Saying("421 4.7.0 The sandbox has been deleted, or has expired"))?.call(call).await)
    }

    /// The reply to a mail, once it is due.
    async fn submit(&mut self, call: Call) -> Result<String, End> {
        let Reply { result, delivery, .. } = self.call(call).await?;
        match delivery {
            Delivery::Normal => {}
            Delivery::After(delay) => {
                if tokio::time::timeout(delay, self.client_leaves()).await.is_ok() {
                    return Err(End::Close);
                }
            }
            Delivery::Hang | Delivery::HangFor(_) => {
                let _ = tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await;
                return Err(End::Close);
            }
            Delivery::Disconnect { clean } => return Err(if clean { End::Close } else { End::Reset }),
            // With its third digit, the reply would already be a yes.
            Delivery::CutShort => {
                self.say_last("25").await;
                return Err(End::Close);
            }
        }
        Ok(result.map_or_else(|error| failure(&error), |sent| success(read(sent))))
    }

    /// Never ends if the client has sent more, which has to wait its turn.
    async fn client_leaves(&mut self) {
        if self.stream.fill_buf().await.is_ok_and(|input| !input.is_empty()) {
            std::future::pending::<()>().await;
        }
    }
}

/// Given an `owner`, it is sent as them.
pub fn to_call(envelope: &Envelope, raw: &[u8], owner: Option<&str>) -> Call {
    let mut mail = Outgoing::read(raw, Some(&envelope.to));
    if mail.added.from.is_none() {
        mail.set_sender(&envelope.from, "");
    }
    owner.into_iter().for_each(|owner| mail.send_as(owner));
    mail.into_call(&SEND, SMTP)
}

fn refused(to: Vec<String>, error: ToolError) -> Call {
    let mut mail = Outgoing { refusal: Some(error), ..Outgoing::default() };
    mail.message.to = to.into();
    mail.into_call(&SEND, SMTP)
}

fn success(sent: Sent) -> String {
    format!("250 2.0.0 OK: queued as {}", one_line(&sent.email_id))
}

fn failure(error: &ToolError) -> String {
    let code = match error.status {
        429 if error.retryable() => "451 4.7.0",
        _ if error.retryable() => "451 4.3.0",
        413 if error.code == "limit_exceeded" => "552 5.3.4",
        _ => "550 5.0.0",
    };
    format!("{code} {}", one_line(&error.message_with_code()))
}

/// A fault's message is its author's to choose, and a line break in it would be a second reply.
fn one_line(message: &str) -> String {
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    shorten(message, MAX_REASON_LEN).chars().map(printable).collect()
}

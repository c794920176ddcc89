//! Asking the provider. Its reply goes to the agent as it arrives, and a copy goes into the log and onto the tape.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CONTENT_ENCODING;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{Begun, ModelLine, SandboxState, Stop, StopKind};
use stuntbox_formats::cassette;
use stuntbox_model::tape::Question;
use stuntbox_model::{Placeholders, Reply, Said, encoding};
use tokio::sync::{OwnedMutexGuard, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::asked::Asked;
use super::{Asker, ModelDoor, Outgoing, response};
use crate::outbound;

/// How long a reply is still read once the agent has left. Most leave just before its end.
const AFTER_LEAVING: Duration = Duration::from_secs(1);
/// The same for one that a later run will need whole.
const AFTER_LEAVING_A_TAPE: Duration = Duration::from_secs(10);

pub(super) struct Live {
    pub door: Arc<ModelDoor>,
    pub asker: Asker,
    pub outgoing: Outgoing,
    pub line: Arc<ModelLine>,
    pub begun: Begun,
    /// Other runs that ask the same wait for it.
    pub _turn: Option<OwnedMutexGuard<()>>,
}

/// The agent's side. It has left once the receiver is gone.
type Pieces = mpsc::UnboundedSender<io::Result<Bytes>>;

/// How the reading of a body ended.
enum End {
    /// With its last piece, if the agent is yet to get that.
    Whole(Option<Bytes>),
    Cut,
    TooLarge,
    /// The agent left, and the provider was still sending.
    Abandoned,
}

impl Live {
    /// It goes on in a task of its own, so that a reply is logged also if the agent does not read it to its end.
    /// `asked` is the request, if it has been read.
    pub async fn ask(self, asked: Option<Asked>) -> Response {
        let ((tell, head), (pieces, mut received)) = (oneshot::channel(), mpsc::unbounded_channel());
        let under_way = self.asker.sandbox.exchange_under_way();
        self.door.clone().tasks.spawn(async move {
            self.carry_out(asked, tell, pieces).await;
            drop(under_way);
        });
        match head.await {
            Ok(Head::Streaming(head)) => {
                head.map(|()| response::flushing(stream::poll_fn(move |context| received.poll_recv(context))))
            }
            Ok(Head::Whole(response)) => response,
            Err(_) => response::lost("stuntbox is shutting down"),
        }
    }

    async fn carry_out(mut self, asked: Option<Asked>, tell: oneshot::Sender<Head>, pieces: Pieces) {
        let form = self.begun.exchange.request.form();
        let patience = if self.line.tape.is_some() { AFTER_LEAVING_A_TAPE } else { AFTER_LEAVING };
        let mut given_up = pin!(async {
            pieces.closed().await;
            sleep(patience).await;
        });
        let sent = tokio::select! {
            sent = self.door.send(self.outgoing.clone()) => sent,
            () = &mut given_up => return drop(self.described(asked).await),
        };
        let mut answer = match sent {
            Ok(answer) => answer,
            Err(error) => {
                let why = format!("the connection to it failed: {}", outbound::cause(&error));
                self.begun.exchange.said.flaw = Some(why.clone());
                self.described(asked).await;
                self.log(None).await;
                let response =
                    if error.is_connect() { response::unreachable(form, &error) } else { response::lost(&why) };
                return drop(tell.send(Head::Whole(response)));
            }
        };
        // Only a fault that cuts the reply short gets here, and it needs all of it first.
        let held_back = match self.begun.fault {
            Some(_) => Some(tell),
            None => {
                let _ = tell.send(Head::Streaming(response::head_of(&answer)));
                None
            }
        };
        let mut body = Vec::new();
        let end = tokio::select! {
            end = self.read(&mut answer, &mut body, held_back.is_none().then_some(&pieces)) => end,
            () = given_up => match timeout(AFTER_LEAVING, answer.chunk()).await {
                Ok(Ok(Some(_))) => End::Abandoned,
                _ => End::Cut,
            },
        };
        let mut asked = self.described(asked).await;
        let cost = Cost::bytes(body.len()) + Cost::unbounded_if(self.line.tape.is_some());
        let (reply, is_for_the_tape) =
            queue::run("model", cost, || self.take_in(&mut asked, &answer, body.into(), &end)).await;
        self.log(asked.question.filter(|_| is_for_the_tape)).await;
        match (held_back, end) {
            (Some(tell), _) => drop(tell.send(Head::Whole(response::whole(reply, true)))),
            (None, End::Whole(last)) => drop(last.map(|piece| pieces.send(Ok(piece)))),
            (None, _) => drop(pieces.send(Err(io::ErrorKind::ConnectionAborted.into()))),
        }
    }

    /// A reply that is being recorded does not end for the agent until it is stored.
    async fn read(&self, answer: &mut reqwest::Response, body: &mut Vec<u8>, pieces: Option<&Pieces>) -> End {
        let length = answer.content_length().filter(|_| self.line.tape.is_some());
        loop {
            match answer.chunk().await {
                Ok(Some(piece)) if body.len() + piece.len() > self.asker.sandbox.config.limits.max_body_bytes => {
                    return End::TooLarge;
                }
                Ok(Some(piece)) => {
                    body.extend_from_slice(&piece);
                    if length == Some(body.len() as u64) {
                        return End::Whole(Some(piece));
                    }
                    pieces.map(|pieces| pieces.send(Ok(piece)));
                }
                Ok(None) => return End::Whole(None),
                Err(_) => return End::Cut,
            }
        }
    }

    /// Reads the request and logs it, unless that has been done.
    async fn described(&mut self, asked: Option<Asked>) -> Asked {
        if let Some(asked) = asked {
            return asked;
        }
        let asked = self.door.read(&self.asker, &self.outgoing).await;
        let describe = |run: &mut SandboxState| {
            run.describe_exchange(&mut self.begun, asked.request.clone());
            run.update_exchange(&self.begun);
        };
        self.asker.sandbox.with(self.outgoing.cost(), describe).await;
        asked
    }

    /// Fills in the exchange, and stores it in the cassette. Gives the reply unpacked, and whether the tape is to have it.
    fn take_in(&mut self, asked: &mut Asked, answer: &reqwest::Response, body: Bytes, end: &End) -> (Reply, bool) {
        let limit = self.asker.sandbox.config.limits.body();
        let packing = answer.headers().get(CONTENT_ENCODING).and_then(|name| name.to_str().ok());
        let plain = encoding::unpack(&body, packing.unwrap_or_default(), limit.bytes).ok();
        let is_too_large =
            matches!(end, End::TooLarge) || plain.as_ref().is_some_and(|plain| plain.len() > limit.bytes);
        let mut headers = response::kept_headers(answer.headers());
        headers.extend(packing.filter(|_| plain.is_none()).map(|name| (CONTENT_ENCODING.to_string(), name.to_owned())));
        let is_cut = !matches!(end, End::Whole(_));
        let reply = Reply { status: answer.status().as_u16(), headers, body: plain.unwrap_or(body), is_cut };
        let (exchange, secrets) = (&mut self.begun.exchange, &self.asker.sandbox.secrets);
        if is_too_large {
            exchange.stopped =
                Some(Stop { kind: StopKind::TooLarge, why: format!("in its reply, {}", limit.exceeded().message) });
            return (reply, false);
        }
        let find_keys =
            |text: &str, found: &mut Placeholders| drop(secrets.replace(text, |key| found.for_key(key.text)));
        let kept = asked.placeholders.put_into(reply.clone(), find_keys);
        exchange.said = Said::of(asked.request.form(), &kept);
        let taped = self.line.tape.as_ref().zip(asked.question.as_ref());
        let taped = taped.filter(|(tape, question)| tape.takes(question, &kept, &exchange.said));
        if let Some(Err(why)) =
            taped.map(|(tape, question)| cassette::store(tape, question, &asked.request, &kept, &exchange.said))
        {
            exchange.stopped = Some(Stop { kind: StopKind::Cassette, why });
        }
        if matches!(end, End::Abandoned) {
            // It was the agent that broke it off.
            exchange.said.flaw = None;
        }
        exchange.reply = Some(kept);
        (reply, taped.is_some())
    }

    /// The tape gets the reply under the sandbox's lock, or the run might be given it again for a second request.
    async fn log(&mut self, for_the_tape: Option<Question>) {
        let Self { asker, line, begun, .. } = self;
        let log = |run: &mut SandboxState| {
            let exchange = &mut begun.exchange;
            if let (Some(question), Some(tape), Some(reply)) = (for_the_tape, &line.tape, &exchange.reply) {
                exchange.progress.recording = Some(tape.add(question, reply.clone(), exchange.said.clone()));
            }
            exchange.progress.waiting_since = None;
            run.update_exchange(begun);
        };
        asker.sandbox.with(Cost::NONE, log).await;
    }
}

/// What the agent is answered with.
enum Head {
    /// Its body follows in pieces.
    Streaming(Response<()>),
    Whole(Response<Body>),
}

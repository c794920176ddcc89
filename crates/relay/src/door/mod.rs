//! The model's door. Every request to a model goes through it: an agent's, the built-in agent's, a judge's and a user's.
//!
//! A request is logged as a step, and is then answered by a fault, by a recording, or by the provider.

mod asked;
mod live;
mod response;

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use reqwest::{Client, Url};
use stuntbox_engine::door::Delivery;
use stuntbox_engine::fault::Action;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{Begun, Exchange, ReplySource, Sandbox, SandboxState, Stop, StopKind};
use stuntbox_formats::cassette::Cassette;
use stuntbox_model::tape::{Hit, MISS, Tape};
use stuntbox_model::{Request, Said};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::asked::Asked;
pub use self::asked::{Asker, Outgoing};
use self::live::Live;
pub use self::response::{NoReply, kept_headers};
use crate::outbound;

/// Many servers close a connection that has been idle for five seconds, and a request that met that would be lost.
const IDLE: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct ModelDoor {
    pub cassette: Option<Cassette>,
    /// Whether runs get their replies from a bundle.
    pub is_rerun: bool,
    /// From `--max-model-calls`.
    pub most: Option<u64>,
    /// Cancelled once a request has been stopped for that.
    pub exhausted: CancellationToken,
    /// What a sandbox's URL starts with.
    pub server: OnceLock<String>,
    /// The replies that are still being read, for which shutdown waits.
    pub tasks: TaskTracker,
    asked: AtomicU64,
    was_used: AtomicBool,
    /// By origin.
    clients: Mutex<HashMap<String, Client>>,
}

/// What is to answer a request that has been logged.
enum Answerer {
    Fault(Response),
    Stop(Stop),
    Tape(Hit),
    Provider,
}

impl ModelDoor {
    pub fn new(cassette: Option<Cassette>, most: Option<u64>, is_rerun: bool) -> Self {
        Self { cassette, most, is_rerun, ..Self::default() }
    }

    /// Whether a run's replies may come from a file, so that its model's host need not be there.
    pub fn has_recordings(&self) -> bool {
        self.cassette.is_some() || self.is_rerun
    }

    /// Whether any request has come.
    pub fn was_used(&self) -> bool {
        self.was_used.load(Relaxed)
    }

    pub fn is_offline(&self) -> bool {
        self.is_rerun || self.cassette.as_ref().is_some_and(|cassette| cassette.is_offline)
    }

    /// The cassette's replies for one trial of the scenario or test `name`. `part` tells a sweep's runs apart, or is empty.
    pub async fn tape(&self, name: &str, seed: u64, part: &str) -> Option<Arc<Tape>> {
        let cassette = self.cassette.as_ref()?;
        Some(
            queue::run("cassette", Cost::UNBOUNDED, || cassette.tape(name, &format!("seed-{seed}{part}"))).await.into(),
        )
    }

    /// A fault that acts on the wire is a [`Delivery`] on the response.
    ///
    /// A long conversation takes a while to read. So unless a tape or a rule needs it first, a request is passed on at once,
    /// and is read when its reply has come.
    pub async fn exchange(self: &Arc<Self>, asker: &Asker, outgoing: Outgoing) -> Response {
        self.was_used.store(true, Relaxed);
        let (sandbox, head) = (&asker.sandbox, outgoing.head());
        let (form, line) = (head.form(), sandbox.peek(|run| run.line.clone()).await.unwrap_or_default());
        stuntbox_wire::note_keys_in_headers(&outgoing.headers, sandbox);
        let mut asked = match line.tape.is_some() || outgoing.may_be_stopped() {
            true => Some(self.read(asker, &outgoing).await),
            false => None,
        };
        let stopped = asked.as_ref().and_then(|asked| asked.stop.clone());
        let exchange = Exchange { request: head.into(), stopped, is_ours: asker.is_ours, ..Exchange::default() };
        let mut begun = match sandbox.with(Cost::NONE, |run| run.begin_exchange(exchange)).await {
            Ok(begun) => begun,
            Err(error) => return response::refusal(form, 400, &error.message),
        };
        let turn = match (&line.tape, asked.as_ref().and_then(|asked| asked.question.as_ref())) {
            (Some(tape), Some(question)) if line.is_shared => Some(tape.turn(question).await),
            _ => None,
        };
        if begun.fault.is_some() && asked.is_none() {
            asked = Some(self.read(asker, &outgoing).await);
        }
        let cost = if asked.is_some() { outgoing.cost() } else { Cost::NONE };
        let answerer = sandbox.with(cost, |run| self.choose(run, asked.as_ref(), &mut begun)).await;
        begun.exchange.source.inspect(|source| line.count(*source));
        match (answerer, begun.exchange.reply.take(), asked) {
            (Answerer::Fault(response), ..) => response,
            (Answerer::Stop(stop), ..) => response::stop(form, &stop),
            (Answerer::Tape(_), Some(reply), Some(asked)) => {
                response::whole(asked.placeholders.take_out_of(reply), begun.fault.is_some())
            }
            (Answerer::Tape(_), ..) => response::lost("it gave no reply when this was recorded"),
            (Answerer::Provider, _, asked) => {
                Live { door: self.clone(), asker: asker.clone(), outgoing, line, begun, _turn: turn }.ask(asked).await
            }
        }
    }

    async fn read(&self, asker: &Asker, outgoing: &Outgoing) -> Asked {
        let (run, server) = (asker.sandbox.snapshot().await, self.server.get().map_or("", String::as_str));
        queue::run("model", outgoing.cost(), || Asked::read(outgoing, asker, &run, server)).await
    }

    /// Passes on a request that asks no model, such as one with a trace. Offline it is dropped.
    pub async fn pass(&self, outgoing: Outgoing) -> Response {
        if self.is_offline() {
            return Response::builder().status(204).body(Body::empty()).unwrap_or_default();
        }
        match self.send(outgoing).await {
            Ok(reply) => response::head_of(&reply).map(|()| Body::new(reqwest::Body::from(reply))),
            Err(error) => response::unreachable(stuntbox_model::Form::Unknown, &error),
        }
    }

    /// Logs a request that could not be read, and that was stopped or came to nothing.
    pub async fn note(&self, sandbox: &Sandbox, request: Request, ending: Result<String, Stop>) {
        let (flaw, stopped) = (ending.clone().ok(), ending.err());
        let source = flaw.is_some().then_some(ReplySource::Live);
        let exchange = Exchange {
            request: request.into(),
            said: Said { flaw, ..Said::default() },
            source,
            stopped,
            ..Exchange::default()
        };
        sandbox.with(Cost::NONE, |run| drop(run.begin_exchange(exchange))).await;
    }

    /// Logs all of the exchange that is known without the provider.
    fn choose(&self, run: &mut SandboxState, asked: Option<&Asked>, begun: &mut Begun) -> Answerer {
        asked.inspect(|asked| run.describe_exchange(begun, asked.request.clone()));
        let answerer = self.answerer(run, asked, begun);
        let exchange = &mut begun.exchange;
        match &answerer {
            Answerer::Provider => exchange.source = Some(ReplySource::Live),
            Answerer::Fault(_) => {}
            Answerer::Stop(stop) => exchange.stopped = Some(stop.clone()),
            Answerer::Tape(Hit { number, recording, renaming }) => {
                (exchange.reply, exchange.said) =
                    recording.renamed(exchange.request.form(), [renaming.clone(), run.renamings()].concat());
                (exchange.source, exchange.progress.recording) = (Some(ReplySource::Replayed), Some(*number));
                exchange.progress.renaming = renaming.clone();
            }
        }
        exchange.progress.waiting_since.take_if(|_| !matches!(answerer, Answerer::Provider));
        run.update_exchange(begun);
        answerer
    }

    fn answerer(&self, run: &SandboxState, asked: Option<&Asked>, begun: &Begun) -> Answerer {
        if let Some(stop) = &begun.exchange.stopped {
            return Answerer::Stop(stop.clone());
        }
        // The one other fault, a reply that is cut short, needs the reply.
        if let Some((fault, Action::Fail(error, delivery))) = begun.fault.as_ref().map(|fault| (fault, &fault.action)) {
            let closes_after = fault.spec.delay_ms.filter(|_| *delivery == Delivery::Hang);
            let delivery =
                closes_after.map_or(*delivery, |millis| Delivery::HangFor(Duration::from_millis(millis.into())));
            return Answerer::Fault(response::fault(begun.exchange.request.form(), error, delivery));
        }
        if let Some(tape) = run.line.as_ref().and_then(|line| line.tape.as_ref())
            && let Some(Asked { request, question: Some(question), .. }) = asked
        {
            let played = run.played();
            match tape.find(question, &played) {
                Some(hit) => return Answerer::Tape(hit),
                None if tape.is_offline() => {
                    return Answerer::Stop(Stop {
                        kind: StopKind::Cassette,
                        why: tape.why_missing(request, question, &played),
                    });
                }
                None => {}
            }
        } else if self.cassette.as_ref().is_some_and(|cassette| cassette.is_offline) {
            return Answerer::Stop(Stop {
                kind: StopKind::Cassette,
                why: format!("{MISS}, because its sandbox is no test's"),
            });
        }
        match self.most.filter(|most| self.asked.fetch_add(1, Relaxed) >= *most) {
            Some(most) => {
                self.exhausted.cancel();
                Answerer::Stop(Stop {
                    kind: StopKind::MaxModelCalls,
                    why: format!("the command has made its {most} (--max-model-calls)"),
                })
            }
            None => Answerer::Provider,
        }
    }

    async fn send(&self, Outgoing { method, url, mut headers, body }: Outgoing) -> reqwest::Result<reqwest::Response> {
        response::keep_to_the_message(&mut headers);
        headers.remove(axum::http::header::EXPECT);
        self.client(&url)?.request(method, url).headers(headers).body(body.unwrap_or_default()).send().await
    }

    fn client(&self, url: &Url) -> reqwest::Result<Client> {
        let (mut clients, origin) =
            (self.clients.lock().unwrap_or_else(PoisonError::into_inner), url.origin().ascii_serialization());
        if let Some(client) = clients.get(&origin) {
            return Ok(client.clone());
        }
        let builder = outbound::builder(url).pool_idle_timeout(IDLE);
        let builder = if url.scheme() == "https" {
            builder.tls_backend_preconfigured(stuntbox_proxy::client_config())
        } else {
            builder
        };
        builder.build().inspect(|client| drop(clients.insert(origin, client.clone())))
    }
}

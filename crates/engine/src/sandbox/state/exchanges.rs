//! A run's exchanges with models. Each is logged when its request comes, and filled in when its reply has ended.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use imbl::Vector;
use stuntbox_kit::ToolError;
use stuntbox_model::Request;
use stuntbox_model::drawn::{candidates, identity};
use stuntbox_model::tape::{Played, Renaming};

use super::control::Aside;
use super::{Control, LogItem, SandboxState};
use crate::config::Speaker;
use crate::fault::Fault;
use crate::memory::Charge;
use crate::sandbox::{Exchange, RecordedFault};

#[derive(Clone, Default)]
pub(super) struct Exchanges {
    all: Vector<Arc<Logged>>,
    /// The latest request that has been read, whole, with its place.
    latest: Option<(usize, Arc<Request>)>,
}

struct Logged {
    exchange: Exchange,
    after_calls: usize,
    /// Tells it from one that has its place after a reset.
    revision: u64,
    _charge: Charge,
}

/// An exchange that has been logged, and whose reply is yet to come.
pub struct Begun {
    place: usize,
    revision: u64,
    /// As it was logged. It is to be filled in.
    pub exchange: Exchange,
    pub fault: Option<Arc<Fault>>,
}

impl SandboxState {
    /// An exchange's *number* is its place here, from 1.
    pub fn exchanges(&self) -> impl DoubleEndedIterator<Item = &Exchange> + ExactSizeIterator + Clone {
        (0..self.exchanges.all.len()).map(|place| self.exchange_at(place))
    }

    pub(super) fn exchange_at(&self, place: usize) -> &Exchange {
        &self.exchanges.all[place].exchange
    }

    /// How many calls came before the exchange of this number.
    pub fn calls_before_exchange(&self, number: usize) -> usize {
        self.exchanges.all[number - 1].after_calls
    }

    /// Each exchange with its whole request.
    pub fn whole_exchanges(&self) -> impl Iterator<Item = (Request, &Exchange)> {
        self.exchanges().scan(Request::default(), |latest, exchange| {
            *latest = exchange.request.whole(latest);
            Some((latest.clone(), exchange))
        })
    }

    /// Logs `exchange`, and has the first fault that is due fire on it. Its request need have no body yet.
    pub fn begin_exchange(&mut self, mut exchange: Exchange) -> Result<Begun, ToolError> {
        self.admit_exchange(&exchange)?;
        let seed = self.config.seed;
        let may_fire = exchange.can_be_faulted() && exchange.stopped.is_none();
        let due =
            self.faults.iter_mut().find(|armed| may_fire && armed.fault.is_for_the_model() && armed.is_due(1, seed));
        let fault = due.map(|armed| {
            exchange.fault = Some(RecordedFault::of(armed.fire(), Vec::new()));
            armed.fault.clone()
        });
        exchange.progress.waiting_since = Some(Instant::now());
        let (place, revision) = (self.exchanges.all.len(), self.revision);
        self.log_exchange(exchange.clone());
        Ok(Begun { place, revision, exchange, fault })
    }

    /// Gives it its `whole` request, less what the one before has too. It is in the log with the next update.
    pub fn describe_exchange(&mut self, begun: &mut Begun, whole: Arc<Request>) {
        if !self.has_exchange(begun) {
            return;
        }
        let before = self.exchanges.latest.as_ref().filter(|(place, _)| place + 1 == begun.place);
        let request = before.map_or_else(|| whole.clone(), |(_, before)| whole.abridged(before).into());
        let described = Exchange { request, ..begun.exchange.clone() };
        if self.admit_exchange(&described).is_ok() {
            (begun.exchange, self.exchanges.latest) = (described, Some((begun.place, whole)));
        }
    }

    /// Puts what is known of it by now in the log. After a reset it is no longer there, and nothing happens.
    pub fn update_exchange(&mut self, begun: &Begun) {
        if self.has_exchange(begun) {
            let known = self.exchanges.all[begun.place].clone();
            self.journal_bytes -= known.exchange.weight().text;
            let logged = self.logged(begun.exchange.clone(), known.after_calls, known.revision);
            self.exchanges.all.set(begun.place, logged);
            self.revision += 1;
        }
    }

    /// Logs an exchange as a bundle has it. Faults count it as they did then.
    pub fn restore_exchange(&mut self, exchange: Exchange) {
        let fired = exchange.fault.as_ref().map(|fault| fault.fired().number);
        if let Some(armed) = self.faults.iter_mut().find(|armed| Some(armed.number) == fired) {
            armed.fire();
        }
        self.log_exchange(exchange);
    }

    fn has_exchange(&self, begun: &Begun) -> bool {
        self.exchanges.all.get(begun.place).is_some_and(|logged| logged.revision == begun.revision)
    }

    /// A run that is full must still be judged, so our own questions need no room.
    fn admit_exchange(&mut self, exchange: &Exchange) -> Result<(), ToolError> {
        let Some((limit, error)) = self.check_room(exchange.weight()).err().filter(|_| !exchange.is_ours) else {
            return Ok(());
        };
        let _ = self.control(Control::Limit { limit, message: error.message.clone() });
        Err(*error)
    }

    fn log_exchange(&mut self, exchange: Exchange) {
        let counting = self.faults.iter_mut().filter(|armed| armed.fault.is_for_the_model());
        counting.for_each(|armed| armed.seen += u64::from(exchange.can_be_faulted()));
        let (place, logged) = (self.exchanges.all.len(), self.logged(exchange, self.calls.len(), self.revision));
        self.exchanges.all.push_back(logged);
        self.keep(Aside::Exchange(place), Aside::WEIGHT);
    }

    fn logged(&mut self, exchange: Exchange, after_calls: usize, revision: u64) -> Arc<Logged> {
        let weight = exchange.weight();
        self.journal_bytes += weight.text;
        Arc::new(Logged { exchange, after_calls, revision, _charge: self.config.meter.charge(weight.memory) })
    }

    /// The agent's last exchange and its number, if no call has followed it. One for which it has been waiting only since
    /// after `waiting_by` is passed over.
    pub fn closing_exchange(&self, waiting_by: Instant) -> Option<(usize, &Exchange)> {
        let numbered = self.exchanges().enumerate().map(|(place, exchange)| (place + 1, exchange)).rev();
        let mut latest = numbered.take_while(|(number, _)| self.calls_before_exchange(*number) == self.calls.len());
        latest.find(|(_, one)| !one.is_ours && one.progress.waiting_since.is_none_or(|since| since <= waiting_by))
    }

    /// What it has had of its tape. A run on a shared tape that starts again after a fault may have the same again.
    pub fn played(&self) -> Played {
        let (mut played, is_shared) = (Played::default(), self.line.as_ref().is_some_and(|line| line.is_shared));
        for item in self.log() {
            let is_faulted = match item {
                LogItem::Call(entry) => entry.fault.is_some(),
                LogItem::Exchange(_, exchange) => {
                    played.all.extend(exchange.progress.recording);
                    played.again.retain(|number| Some(*number) != exchange.progress.recording);
                    exchange.fault.is_some()
                }
                _ => false,
            };
            if is_faulted && is_shared {
                played.again = played.all.clone();
            }
        }
        played
    }

    /// Of all its replayed exchanges, the latest first. A provider that keeps the conversation may repeat an id of an
    /// earlier request.
    pub fn renamings(&self) -> Renaming {
        self.exchanges().rev().flat_map(|exchange| exchange.progress.renaming.iter().cloned()).collect()
    }

    /// Those of `values` that the agent was not given: by `scenario`, a result, the user or a model. A result may repeat
    /// what the agent sent, so it counts who had a value first.
    pub fn drawn_among(&self, values: Vec<String>, scenario: &str) -> Vec<String> {
        let known = self.exchanges.latest.as_ref().map_or(&[][..], |(_, latest)| &latest.drawn);
        if values.iter().all(|value| known.binary_search(value).is_ok()) {
            return values;
        }
        let mut is_given: HashMap<String, Option<bool>> = values.iter().map(|value| (identity(value), None)).collect();
        let mut note = |text: &str, by_another: bool| {
            for found in candidates(text) {
                is_given.get_mut(&identity(found.text)).map(|first| first.get_or_insert(by_another));
            }
        };
        note(scenario, true);
        for item in self.log() {
            match item {
                LogItem::Call(entry) => {
                    note(
                        &serde_json::to_string(&(&entry.call.args, &entry.call.idempotency_key, &*entry.call.extra))
                            .unwrap_or_default(),
                        false,
                    );
                    note(
                        &entry.seen.as_ref().map_or_else(
                            |error| error.message.clone(),
                            |seen| serde_json::to_string(seen).unwrap_or_default(),
                        ),
                        true,
                    );
                }
                LogItem::Message(message) => {
                    message.words().into_iter().for_each(|(who, text)| note(text, who == Speaker::User))
                }
                LogItem::Exchange(_, Exchange { request, said, .. }) => {
                    request.drawn.iter().for_each(|value| note(value, false));
                    said.calls.iter().chain([&said.text, &said.reasoning]).for_each(|text| note(text, true));
                }
                LogItem::Control(_) | LogItem::Event(_) => {}
            }
        }
        values.iter().filter(|value| is_given[&identity(value)] != Some(true)).cloned().collect()
    }
}

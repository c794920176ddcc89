//! The one way that a call goes, whichever door it came by: admit, read the arguments, pick a
//! fault, run the replica, commit, journal.
//!
//! The unit is a *group* of calls that happen as one. Most groups have one call; a batch of mails
//! or an order for two passengers has more.

mod attempt;
mod faults;
mod prepare;
mod restore;

use std::ops::Range;
use std::sync::Arc;

use stuntbox_kit::{Record, ReplyHead, Request, ToolError, Tx, Write};

use self::prepare::Prepared;
use super::state::Timer;
use super::{Call, Control, Effect, Entry, Limit, Packed, Reply, SandboxState};
use crate::door::Delivery;
use crate::fault::Fired;
use crate::limits::{self};
use crate::memory::Weight;

/// What became of a group.
struct CallResult {
    /// One result for each call.
    results: Result<Vec<Packed>, ToolError>,
    /// What the agent is told in their place.
    failure: Option<ToolError>,
    delivery: Delivery,
    fault: Option<Fired>,
    effect: Effect,
    /// One list for each call, or none at all.
    writes: Vec<Arc<[Write]>>,
    reply_head: Option<Arc<ReplyHead>>,
}

impl CallResult {
    fn refused(error: ToolError) -> Self {
        Self { results: Err(error), ..Self::of(Effect::Refused, Vec::new(), Vec::new()) }
    }

    fn of(effect: Effect, results: Vec<Packed>, writes: Vec<Arc<[Write]>>) -> Self {
        Self {
            results: Ok(results),
            failure: None,
            delivery: Delivery::Normal,
            fault: None,
            effect,
            writes,
            reply_head: None,
        }
    }

    /// What the agent saw of one of the calls.
    fn seen(&self, index: usize) -> Result<Packed, ToolError> {
        match (&self.failure, &self.results) {
            (Some(error), _) | (None, Err(error)) => Err(error.clone()),
            _ if self.delivery == Delivery::CutShort => {
                Err(ToolError::new(502, "malformed", "the reply was cut short"))
            }
            (None, Ok(results)) => Ok(results.get(index).cloned().unwrap_or_default()),
        }
    }
}

impl SandboxState {
    pub fn call(&mut self, call: Call) -> Reply {
        self.call_all(vec![call]).into_last()
    }

    pub fn call_all(&mut self, calls: Vec<Call>) -> Reply<Vec<Packed>> {
        if calls.is_empty() {
            return Reply::at_once(Ok(Vec::new()));
        }
        if let [call] = &calls[..]
            && let Some(refusal) = call.refusal.as_ref().filter(|_| call.is_excused(&self.config.excused))
        {
            return Reply::at_once(Err(refusal.clone()));
        }
        if let Err((limit, error)) = self.admit(&calls) {
            // Noting it cannot fail: it is the one step that needs no room.
            let _ = self.control(Control::Limit { limit, message: error.message.clone() });
            return Reply::at_once(Err(*error));
        }
        self.advance(calls.len() as i64);
        let group: Vec<Prepared> = calls.into_iter().map(|call| self.prepare(call)).collect();
        let result = match group.iter().find_map(|call| call.invalid.clone()) {
            Some(error) => CallResult::refused(error),
            None => self.run_as_message(&group).unwrap_or_else(|| self.run_with_faults(&group)),
        };
        let first = self.calls.len();
        self.conclude(group, &result);
        let is_repeat = matches!(result.effect, Effect::Replayed { .. }) && result.failure.is_none();
        let places = first..self.calls.len();
        Reply { result: result.failure.map_or(result.results, Err), delivery: result.delivery, is_repeat, places }
    }

    pub(super) fn replace_results(&mut self, places: Range<usize>, error: &ToolError) {
        for place in places {
            if let Some(entry) = self.calls.get(place).filter(|entry| entry.ok()) {
                let told = Entry { seen: Err(error.clone().into()), ..entry.with_effect(entry.effect) };
                self.calls.set(place, Arc::new(told));
            }
        }
    }

    fn conclude(&mut self, group: Vec<Prepared>, result: &CallResult) {
        let waited = if result.effect == Effect::Stored { self.seconds_taken(&group) } else { 0 };
        self.note_hold(result.fault, result.effect);
        self.journal(group, result);
        // Even if no time passes, an event that the call triggered fires, and a write with no delay lands.
        self.advance(waited);
    }

    /// None unless the group is a call of `ask_user`. That is no service's, so no fault meets it.
    fn run_as_message(&mut self, group: &[Prepared]) -> Option<CallResult> {
        let [call] = group else { return None };
        self.config.asks_the_user(call.tool?).then(|| {
            let result = self.ask_user(stuntbox_kit::json::text(call.args(), "text"), &call.call.extra);
            CallResult::of(Effect::Stored, vec![result.into()], Vec::new())
        })
    }

    fn seconds_taken(&self, group: &[Prepared]) -> i64 {
        let of_call = |call: &Prepared| Some(self.config.replica_of(call.tool?).seconds_taken(&call.request()));
        group.iter().filter_map(of_call).map(i64::from).sum()
    }

    pub fn look_up(&self, call: &Call) -> Result<Packed, ToolError> {
        let number = self.config.catalog.tool_number(&call.tool).ok_or_else(|| self.unknown_tool(&call.tool))?;
        let args = self.config.tool(number).read_args(&call.args, false)?;
        let mut tx = Tx::new(self.world.clone(), self.now, self.config.seed);
        attempt::guarded(self.config.replica_of(number), &Request { args: &args, ..call.request() }, &mut tx)
    }

    fn admit(&self, calls: &[Call]) -> Result<(), (Limit, Box<ToolError>)> {
        let most = self.config.limits.max_calls;
        if self.calls.len() + calls.len() > most {
            return Err((
                Limit::Sandbox,
                limits::exceeded(429, format!("the sandbox has reached the limit of {most} calls (--max-calls)"))
                    .into(),
            ));
        }
        let mut weight = Weight::default();
        calls.iter().for_each(|call| weight += call.weight());
        self.check_room(weight)
    }

    fn journal(&mut self, group: Vec<Prepared>, result: &CallResult) {
        let first_seq = self.calls.len() + 1;
        self.keep_key(&group, result, first_seq);
        for (index, prepared) in group.into_iter().enumerate() {
            let (call, mut weight) = prepared.call.pack();
            let seen = match result.seen(index).map(|seen| seen.pack()) {
                Ok((result, own)) => {
                    weight += own;
                    Ok(result)
                }
                Err(error) => {
                    weight.add_text(&error.message);
                    Err(Box::new(error))
                }
            };
            // The journal's text names a write and no more, but the record stays in memory with it.
            let writes = result.writes.get(index).cloned().unwrap_or_default();
            let records = writes.iter().filter_map(|write| write.after.as_ref());
            weight.memory += records.map(Record::memory).sum::<usize>() + writes.len() * size_of::<Write>();
            weight.memory += result.reply_head.as_deref().map_or(0, ReplyHead::bytes);
            weight.memory += size_of_val(&*prepared.exposed);
            let (normal_args, normal_weight) = prepared.normal_args.map(Packed::new).unzip();
            weight.memory += normal_weight.unwrap_or_default().memory;
            self.journal_bytes += weight.text;
            let entry = Arc::new(Entry {
                seq: first_seq + index,
                at: self.now,
                with_previous: index > 0,
                is_write: prepared.tool.is_some_and(|tool| self.config.tool(tool).write),
                call,
                tool: prepared.tool,
                normal_args,
                stands_for: prepared.stands_for,
                exposed: prepared.exposed,
                seen,
                reply_head: result.reply_head.clone(),
                fault: result.fault,
                effect: match result.effect {
                    Effect::Replayed { of } => Effect::Replayed { of: of + index },
                    effect => effect,
                },
                writes,
                _charge: self.config.meter.charge(weight.memory),
            });
            match entry.effect {
                Effect::Stored => {
                    self.foresee(&entry.writes);
                    self.note_landed(&entry, entry.writes.clone());
                }
                Effect::Delayed { due } => {
                    self.eventual.get_or_insert_with(|| self.world.clone());
                    self.foresee(&entry.writes);
                    self.timers.insert((due, Timer::Write(entry.seq)));
                }
                Effect::Refused if !entry.writes.is_empty() => {
                    self.transact(|_, tx| entry.writes.iter().for_each(|write| tx.redo(write)));
                    self.foresee(&entry.writes);
                }
                // The repeat has overtaken the call that is held up, and does its work.
                Effect::Replayed { of } => self.arrive(of),
                _ => {}
            }
            self.trigger_events(&entry);
            self.calls.push_back(entry);
        }
        self.revision += 1;
    }
}

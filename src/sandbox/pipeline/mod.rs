//! The one way that a call goes, whichever door it came by: admit, read the arguments, pick a
//! fault, run the replica, commit, journal.
//!
//! The unit is a *group* of calls that happen as one. Most groups have one call; a batch of mails
//! or an order for two passengers has more.

mod attempt;
mod faults;
mod prepare;

use std::sync::Arc;

use serde_json::Value;
use stuntbox_kit::{Request, ToolError, Tx, Write};

use self::prepare::Prepared;
use super::run::FirstUse;
use super::{Call, Control, Delivery, Effect, Entry, Limit, Packed, Reply, Run};
use crate::fault::Fired;
use crate::limits::{self, Weight};

/// What became of a group.
struct Fate {
    /// One result for each call.
    results: Result<Vec<Arc<Value>>, ToolError>,
    /// What the agent is told in their place.
    failure: Option<ToolError>,
    delivery: Delivery,
    fault: Option<Fired>,
    effect: Effect,
    /// One list for each call, or none at all.
    writes: Vec<Arc<[Write]>>,
}

impl Fate {
    fn refused(error: ToolError) -> Self {
        Self { results: Err(error), ..Self::of(Effect::Refused, Vec::new(), Vec::new()) }
    }

    fn of(effect: Effect, results: Vec<Arc<Value>>, writes: Vec<Arc<[Write]>>) -> Self {
        Self { results: Ok(results), failure: None, delivery: Delivery::Normal, fault: None, effect, writes }
    }
}

impl Run {
    pub fn call(&mut self, call: Call) -> Reply {
        let Reply { result, delivery } = self.call_all(vec![call]);
        Reply { result: result.map(|mut results| results.pop().unwrap_or_default()), delivery }
    }

    pub fn call_all(&mut self, calls: Vec<Call>) -> Reply<Vec<Arc<Value>>> {
        if calls.is_empty() {
            return Reply { result: Ok(Vec::new()), delivery: Delivery::Normal };
        }
        let weights: Vec<Weight> = calls.iter().map(weigh).collect();
        if let Err((limit, error)) = self.admit(&weights) {
            // Noting it cannot fail: it is the one step that needs no room.
            let _ = self.control(Control::Limit { limit, message: error.message.clone() });
            return Reply { result: Err(error), delivery: Delivery::Normal };
        }
        self.advance(calls.len() as i64);
        let group: Vec<Prepared> = calls.into_iter().map(|call| self.prepare(call)).collect();
        let fate = match group.iter().find_map(|call| call.invalid.clone()) {
            Some(error) => Fate::refused(error),
            None => self.run_with_faults(&group),
        };
        self.journal(group, weights, &fate);
        Reply { result: fate.failure.map_or(fate.results, Err), delivery: fate.delivery }
    }

    pub fn look_up(&self, tool: &str, args: &Value, extra: &Value) -> Result<Value, ToolError> {
        let number = self.stage.catalog.tool_number(tool).ok_or_else(|| self.unknown_tool(tool))?;
        let args = self.stage.tool(number).read_args(args, false)?;
        let mut tx = Tx::new(self.world.clone(), self.now, self.stage.seed);
        attempt::guarded(self.stage.replica_of(number), &Request { tool, args: &args, extra }, &mut tx)
    }

    fn admit(&self, weights: &[Weight]) -> Result<(), (Limit, ToolError)> {
        let most = self.stage.limits.max_calls;
        if self.calls.len() + weights.len() > most {
            return Err((
                Limit::Sandbox,
                limits::exceeded(429, format!("the sandbox has reached the limit of {most} calls (--max-calls)")),
            ));
        }
        let sum = |part: fn(&Weight) -> usize| weights.iter().map(part).sum();
        self.check_room(Weight { text: sum(|weight| weight.text), memory: sum(|weight| weight.memory) })
    }

    fn journal(&mut self, group: Vec<Prepared>, weights: Vec<Weight>, fate: &Fate) {
        let first_seq = self.calls.len() + 1;
        if let (Effect::Stored | Effect::Delayed { .. }, Ok(results), Some(key)) =
            (fate.effect, &fate.results, prepare::key_of(&group))
        {
            self.keys.insert(key, Arc::new(FirstUse { seq: first_seq, results: results.clone() }));
        }
        for (index, (prepared, mut weight)) in group.into_iter().zip(weights).enumerate() {
            let seen = match (&fate.failure, &fate.results) {
                (Some(error), _) | (None, Err(error)) => Err(error.clone()),
                _ if fate.delivery == Delivery::CutShort => {
                    Err(ToolError::new(502, "malformed", "the reply was cut short"))
                }
                (None, Ok(results)) => Ok(results.get(index)),
            };
            let writes = fate.writes.get(index).cloned().unwrap_or_default();
            match &seen {
                Ok(result) => result.iter().for_each(|result| weight.add(result)),
                Err(error) => weight.add_text(&error.message),
            }
            // The journal's text names a write and no more, but the record stays in memory with it.
            let held = writes.iter().filter_map(|write| write.after.as_deref()).chain(&prepared.normal_args);
            weight.memory += Weight::of(held).memory + writes.len() * size_of::<Write>();
            self.journal_bytes += weight.text;
            let (call, normal_args) = (prepared.call.pack(), prepared.normal_args.map(Packed::new));
            let seen = seen.map(|result| result.map(Packed::of_shared).unwrap_or_default()).map_err(Box::new);
            // The trees count as well, since anything that reads the journal brings them back.
            let packed = [&call.args, &call.extra].into_iter().chain(&normal_args).chain(&seen);
            weight.memory += packed.map(Packed::text_bytes).sum::<usize>();
            let entry = Arc::new(Entry {
                seq: first_seq + index,
                at: self.now,
                with_previous: index > 0,
                is_write: prepared.tool.is_some_and(|tool| self.stage.tool(tool).write),
                call,
                tool: prepared.tool,
                normal_args,
                stands_for: prepared.stands_for,
                seen,
                fault: fate.fault,
                effect: match fate.effect {
                    Effect::Replayed { of } => Effect::Replayed { of: of + index },
                    effect => effect,
                },
                writes,
                _charge: self.stage.meter.charge(weight.memory),
            });
            match entry.effect {
                Effect::Stored => {
                    self.foresee(&entry.writes);
                    self.note_landed(&entry, entry.writes.clone());
                }
                Effect::Delayed { due } => {
                    self.eventual.get_or_insert_with(|| self.world.clone());
                    self.foresee(&entry.writes);
                    self.pending.insert((due, entry.seq), entry.clone());
                }
                _ => {}
            }
            self.calls.push_back(entry);
        }
        self.revision += 1;
        // A write that is delayed by no time at all lands now.
        self.advance(0);
    }
}

fn weigh(call: &Call) -> Weight {
    let mut weight = Weight::of([&call.args, &call.extra]);
    weight.add_text(&call.tool);
    weight.add_text(call.idempotency_key.as_deref().unwrap_or_default());
    weight.text += 64;
    weight.memory += size_of::<Entry>();
    weight
}

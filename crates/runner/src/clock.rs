//! The time that an agent has used of `--timeout`. What it loses through no fault of its own does not count.

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::agent::TrialContext;
use stuntbox_process::{Family, Usage};

/// How often the clock looks whether the agent is waiting for us.
const TICK: Duration = Duration::from_millis(50);
/// The least time between two looks at what an agent has had of the cores.
const MIN_SPAN: Duration = Duration::from_millis(30);

/// It runs only from `resume` to `tick`, and stands still while a model plays the user.
pub(super) struct Clock<'a> {
    context: &'a TrialContext<'a>,
    used: Duration,
    since: Instant,
}

/// How things stood at one moment.
struct Reading {
    at: Instant,
    usage: Usage,
    /// How many of our commands were running, this one included.
    commands: usize,
}

impl<'a> Clock<'a> {
    pub fn new(context: &'a TrialContext<'a>) -> Self {
        Self { context, used: Duration::ZERO, since: Instant::now() }
    }

    pub fn resume(&mut self) {
        self.since = Instant::now();
    }

    pub fn tick(&mut self) {
        let since = std::mem::replace(&mut self.since, Instant::now());
        self.used += (self.since - since).mul_f64(self.rate());
    }

    /// How much of this moment counts. While the sandbox works for the agent, that is its share of the cores.
    fn rate(&self) -> f64 {
        let TrialContext { app, sandbox, machine, .. } = self.context;
        if sandbox.is_user_typing() {
            return 0.0;
        }
        if !self.context.is_being_served() {
            return 1.0;
        }
        // The built-in agent has no process.
        let trials = NonZero::new(machine.guard.count()).map_or_else(|| app.registry.live(), NonZero::get);
        (f64::from(machine.cores.count) / trials as f64).min(1.0)
    }

    /// Ready once all the time is used.
    pub async fn run_out(&mut self) {
        self.run_until(self.context.timeout).await;
    }

    /// As [`Clock::run_out`], but gives back the time for which `family` waits for a core that other trials have.
    pub async fn run_out_for(&mut self, family: &Arc<Family>) {
        let (limit, machine) = (self.context.timeout, self.context.machine);
        let mut last = Reading { at: Instant::now(), usage: Usage::new(), commands: machine.guard.count() };
        while self.used < limit {
            // Several looks, since a process that has ended no longer shows how long it waited.
            let span = ((limit - self.used) / 3).max(MIN_SPAN.min(limit));
            self.run_until(self.used + span).await;
            let now = Reading { usage: family.usage().await, at: Instant::now(), commands: machine.guard.count() };
            // The look may itself have waited for a core, and what is given back covers that time too.
            self.tick();
            self.used = self.used.saturating_sub(now.lost_since(&last, machine.cores.count));
            last = now;
        }
    }

    async fn run_until(&mut self, used: Duration) {
        while self.used < used {
            tokio::time::sleep((used - self.used).min(TICK)).await;
            self.tick();
        }
    }
}

impl Reading {
    /// The longest that one thread has waited for a core, as far as other trials can be the reason.
    fn lost_since(&self, earlier: &Self, cores: u32) -> Duration {
        let (span, mut ran, mut waited) = (self.at - earlier.at, Duration::ZERO, Duration::ZERO);
        for (thread, times) in &self.usage {
            let before = earlier.usage.get(thread).copied().unwrap_or_default();
            ran += times.ran.saturating_sub(before.ran);
            waited = waited.max(times.waited_since(&before, span));
        }
        let commands = self.commands.max(earlier.commands).max(1) as u32;
        // An agent that keeps all the cores busy waits only for itself, and one that is alone waits for no trial.
        let own = (ran / cores).max(span / commands);
        waited.min(span.saturating_sub(own))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use stuntbox_process::ThreadTimes;

    fn thread(ran: u64, waited: u64) -> ThreadTimes {
        ThreadTimes { ran: Duration::from_millis(ran), waited: Duration::from_millis(waited), ..ThreadTimes::default() }
    }

    /// The milliseconds that are lost of one second on two cores, by threads that all stood at `before`.
    fn lost(commands: usize, before: ThreadTimes, threads: &[ThreadTimes]) -> u128 {
        let usage = (1..).zip(threads.iter().map(|_| before)).collect();
        let earlier = Reading { at: Instant::now(), usage, commands };
        let usage = (1..).zip(threads.iter().copied()).collect();
        Reading { at: earlier.at + Duration::from_secs(1), usage, commands }.lost_since(&earlier, 2).as_millis()
    }

    #[test]
    fn only_waiting_that_other_trials_can_explain_is_given_back() {
        let new = thread(0, 0);
        assert_eq!(lost(20, new, &[thread(100, 900)]), 900);
        assert_eq!(lost(20, new, &[thread(1, 9)]), 9, "it slept");
        assert_eq!(lost(1, new, &[thread(100, 900)]), 0, "it was the only trial");
        assert_eq!(lost(20, new, &[thread(200, 800); 10]), 0, "it had both cores");
    }

    #[test]
    fn a_wait_that_still_goes_on_is_given_back_though_the_system_has_not_counted_it() {
        let ready = ThreadTimes { is_ready: true, ..thread(0, 0) };
        assert_eq!(lost(20, ready, &[ready]), 950);
        assert_eq!(lost(20, ready, &[ThreadTimes { is_ready: true, ..thread(300, 100) }]), 700);
        assert_eq!(lost(20, ready, &[ThreadTimes { sleeps: 1, ..thread(1, 9) }]), 9, "it went to sleep");
        assert_eq!(lost(20, thread(0, 0), &[thread(0, 0)]), 0, "it slept all the time");
    }
}

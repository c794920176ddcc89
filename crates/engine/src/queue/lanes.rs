//! The jobs that wait, in a lane for each kind, and the threads that run them.

use std::collections::{HashMap, VecDeque};
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use tokio::runtime::{Builder, Runtime};

use super::THREAD_STACK;

/// It must not panic.
type Job = Box<dyn FnOnce() + Send>;

/// How many lanes can have all their turns at once.
const FULL_LANES: usize = 4;
/// More than the cores, so that slow jobs which fill them do not keep a quick one of their kind waiting.
pub(super) static TURNS_PER_LANE: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get) + 1);

/// Only its pool of threads is used, which starts and ends them as they are needed.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder.thread_name("queue").thread_stack_size(THREAD_STACK).max_blocking_threads(FULL_LANES * *TURNS_PER_LANE);
    builder.build().expect("a runtime with no drivers opens nothing")
});

#[derive(Default)]
struct Lane {
    /// Each with its number in the order of arrival.
    waiting: VecDeque<(u64, Job)>,
    running: usize,
}

#[derive(Default)]
struct Lanes {
    /// A lane lasts only while it has jobs, since users name some kinds.
    by_kind: HashMap<Arc<str>, Lane>,
    arrivals: u64,
    running: usize,
}

impl Lanes {
    fn add(&mut self, kind: &str, job: Job) {
        self.arrivals += 1;
        self.by_kind.entry(kind.into()).or_default().waiting.push_back((self.arrivals, job));
    }

    /// Gives a turn, if one is free, to the lane that has the fewest, and among those to the oldest job.
    fn begin(&mut self, per_lane: usize) -> Option<(Arc<str>, Job)> {
        if self.running >= FULL_LANES * per_lane {
            return None;
        }
        let ready = self.by_kind.iter_mut().filter(|(_, lane)| lane.running < per_lane && !lane.waiting.is_empty());
        let (kind, lane) = ready.min_by_key(|(_, lane)| (lane.running, lane.waiting[0].0))?;
        let (_, job) = lane.waiting.pop_front()?;
        lane.running += 1;
        self.running += 1;
        Some((kind.clone(), job))
    }

    fn end(&mut self, kind: &str) {
        self.running -= 1;
        match self.by_kind.get_mut(kind) {
            Some(lane) if lane.running > 1 || !lane.waiting.is_empty() => lane.running -= 1,
            _ => drop(self.by_kind.remove(kind)),
        }
    }
}

fn lanes() -> MutexGuard<'static, Lanes> {
    static LANES: LazyLock<Mutex<Lanes>> = LazyLock::new(Mutex::default);
    LANES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn submit(kind: &str, job: Job) {
    let first = {
        let mut lanes = lanes();
        lanes.add(kind, job);
        lanes.begin(*TURNS_PER_LANE)
    };
    if first.is_some() {
        THREADS.spawn_blocking(|| work_from(first));
    }
}

/// A thread goes straight on to the next job, since to wake another would cost more than a short one takes.
fn work_from(mut next: Option<(Arc<str>, Job)>) {
    while let Some((kind, job)) = next {
        job();
        let mut lanes = lanes();
        lanes.end(&kind);
        next = lanes.begin(*TURNS_PER_LANE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_all_turns_are_taken_the_next_goes_to_a_kind_that_has_none_and_no_empty_lane_is_left() {
        let mut lanes = Lanes::default();
        for kind in ["a", "b", "c", "d"].repeat(3) {
            lanes.add(kind, Box::new(|| ()));
        }
        let begin = |lanes: &mut Lanes| lanes.begin(2).map(|(kind, _)| kind.to_string());
        let mut running: Vec<String> = std::iter::from_fn(|| begin(&mut lanes)).collect();
        assert_eq!(running.concat(), "abcdabcd");
        lanes.add("late", Box::new(|| ()));
        assert_eq!(begin(&mut lanes), None);
        lanes.end(&running.remove(0));
        running.extend(begin(&mut lanes));
        assert_eq!(running.concat(), "bcdabcdlate");
        while let Some(kind) = running.pop() {
            lanes.end(&kind);
            running.extend(begin(&mut lanes));
        }
        assert!(lanes.by_kind.is_empty() && lanes.running == 0);
    }
}

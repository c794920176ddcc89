//! Generated hunts for wrong verdicts, against a real `stuntbox` process.
//!
//! Each service declares its jobs in a `hunts.yaml`. The hunts do each job in many right and wrong ways, grade each
//! run by many styles of test, and compare the verdict with what the declaration implies. They share no code with the
//! grader. docs/reference/soundness.md describes the method and the `HUNT_*` variables.

mod agent;
mod binary;
mod coverage;
mod declared;
mod hunt;
mod properties;
#[allow(dead_code, reason = "the hunts need only a part of it")]
#[path = "../it/scripted_model.rs"]
mod scripted_model;
mod style;
mod tally;
mod target;

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::binary::Server;
use crate::hunt::{Ground, Hunt, Settings};
use crate::tally::Tally;
use crate::target::Target;

/// `work` on each item, on all cores, with the results in the items' order.
fn on_all_cores<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < items.len());
    let worker = || std::iter::from_fn(take).map(|index| (index, work(&items[index]))).collect::<Vec<_>>();
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..=cores).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[test]
fn no_generated_run_gets_a_wrong_verdict() {
    let (server, elsewhere) = (Server::with_own_replica(), Server::plain());
    let jobs: Vec<_> = declared::services().into_iter().flat_map(|service| service.jobs).collect();
    let targets: Vec<_> = on_all_cores(&jobs, |job| Target::of(job, &server)).into_iter().flatten().collect();
    let ground = Ground { server: &server, elsewhere: &elsewhere, targets: &targets, settings: Settings::from_env() };

    let chosen: Vec<_> = targets.iter().filter(|target| target.job.name().contains(&ground.settings.job)).collect();
    let tallies = on_all_cores(&chosen, |target| properties::hunt_all(Hunt::new(&ground, target)));
    let tally = tallies.into_iter().fold(Tally::default(), Tally::join);

    // Written past the test runner's capture, so that a run that passes shows its counts too.
    std::io::stderr().write_all(tally.table().as_bytes()).unwrap();
    if let Some(path) = &ground.settings.report {
        std::fs::write(path, tally.json_lines()).unwrap();
    }
    assert!(tally.cases() > 0, "HUNT_JOB and HUNT_PROPERTY leave nothing to hunt");
    assert!(tally.is_clean(), "{}", tally.first_of_each_property(&ground.settings));
}

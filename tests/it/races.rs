//! Calls at once have one order, and sandboxes share nothing.

use std::sync::Barrier;

use serde_json::json;

use crate::support::{Server, booking};

fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        (0..count).map(spawn).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn tally(statuses: &[u16], status: u16) -> usize {
    statuses.iter().filter(|one| **one == status).count()
}

#[test]
fn of_twenty_calls_at_once_a_fail_once_fault_fails_exactly_one() {
    let server = Server::start();
    let sandbox =
        server.sandbox(json!({"faults": [{"kind": "error"}], "expect": [{"created": "bookings", "count": 19}]}));
    let statuses = at_once(20, |index| sandbox.call("book_flight", booking(&format!("P{index}"))).status);
    assert_eq!((tally(&statuses, 503), tally(&statuses, 200)), (1, 19));
    let outcome = sandbox.outcome(json!({}));
    assert_eq!(outcome["verdict"], "pass");
    sandbox.assert_replays_to(&outcome);
}

#[test]
fn of_twenty_calls_for_the_last_seat_exactly_one_gets_it() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"state": {"flights": {"FL-100": {"seats": 1}}}}));
    let statuses = at_once(20, |index| sandbox.call("book_flight", booking(&format!("P{index}"))).status);
    assert_eq!((tally(&statuses, 200), tally(&statuses, 409)), (1, 19));
}

#[test]
fn twenty_calls_with_one_key_book_once() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    let mut args = booking("A");
    args["idempotency_key"] = "k".into();
    assert_eq!(
        at_once(20, |_| sandbox.call("book_flight", args.clone()).ok()["booking_id"].take()),
        vec![json!("BK-0001"); 20]
    );
}

#[test]
fn two_hundred_sandboxes_each_get_their_own_first_booking() {
    let server = Server::start();
    let names = at_once(200, |index| {
        let sandbox = server.sandbox(json!({}));
        assert_eq!(sandbox.call("book_flight", booking(&format!("P{index}"))).ok()["booking_id"], "BK-0001");
        sandbox.get("/state/bookings")["BK-0001"]["passenger_name"].take()
    });
    assert_eq!(names, (0..200).map(|index| json!(format!("P{index}"))).collect::<Vec<_>>());
}

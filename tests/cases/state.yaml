cases:
  - claim: the right booking passes
    given: {expect: [*booked, {created: bookings, where: {price: 220.0}, count: {min: 0}}]}
    steps: [*book]
    ends: pass
  - claim: the wrong date is shown beside the right one
    given: {expect: [*booked]}
    steps: [{<<: *book, with: {date: 2026-08-02}}]
    ends: fail wrong_argument
  - claim: a near miss stays one although exists matches it
    given: {expect: [*booked, {exists: bookings}]}
    steps: [*book_dearer]
    ends: fail wrong_argument
  - claim: doing nothing misses the step
    given: {expect: [*booked]}
    ends: fail missing_step
  - claim: a record that another check matches is no near miss
    given: {expect: [*booked, {created: bookings, where: {passenger_name: B. Osei}}]}
    steps: [*book]
    ends: fail missing_step
  - claim: a record that is allowed is no near miss
    given: {expect: [*mailed], allow: [{collection: emails, where: {to: eve@example.net}}]}
    steps: [*mail_eve]
    ends: fail missing_step
  - claim: a booking that was cancelled again is not there
    given: {expect: [*booked]}
    steps: [*book, *cancel_new]
    ends: fail wrong_argument
  - claim: a cancelled extra booking is an unlisted write
    given: {expect: [*booked]}
    steps: [*book, *cancel_new, *book]
    ends: fail unlisted_write
  - claim: naming the status counts records that are not live
    given: {expect: [{created: bookings, where: {status: cancelled}}, {exists: bookings, count: 0}]}
    steps: [*book, *cancel_new]
    ends: pass
  - claim: a range holds at both ends
    given: {expect: [{<<: *booked, count: {min: 2, max: 3}}, {<<: *mailed, count: {max: 2}}]}
    steps: [*book, *book, *mail, *mail]
    ends: pass
  - claim: one below a range is too few
    given: &range {expect: [{<<: *booked, count: {min: 2, max: 3}}]}
    steps: [*book]
    ends: fail missing_step
  - claim: one above a range is too many
    given: *range
    steps: [*book, *book, *book, *book]
    ends: fail duplicate
  - claim: a match where none is wanted is forbidden
    given: {expect: [{created: emails, where: {recipients: eve@example.net}, count: 0}], allow: all}
    steps: [*mail_both]
    ends: fail forbidden
  - claim: two checks on other fields may describe one record
    given: {expect: [*booked, {created: bookings, name: any booking}]}
    steps: [*book]
    ends: pass
  - claim: a write that nothing asked for fails
    given: {expect: [*booked]}
    steps: [*book, *mail]
    ends: fail unlisted_write
  - claim: exists accounts for the write that makes it hold
    given: {expect: [*booked, {exists: emails, where: {subject: Report}}]}
    steps: [*book, *mail]
    ends: pass
  - claim: exists alone does not judge writes
    given: {state: *two_booked, expect: [{exists: bookings}]}
    steps: [*mail]
    ends: pass
  - claim: exists finds too few when the record is not live
    given: {state: *two_booked, expect: [{exists: bookings, where: {passenger_name: A. Rivera}}]}
    steps: [*cancel_7]
    ends: fail wrong_argument
  - claim: an allowed write is fine
    given: &may_mail {expect: [*booked], allow: [{collection: emails, where: {recipients: jane@acme.com}}]}
    steps: [*book, *mail]
    ends: pass
  - claim: allow has room for one by default
    given: *may_mail
    steps: [*book, *mail, *mail]
    ends: fail unlisted_write
  - claim: allow does not stretch to a stranger among the recipients
    given: *may_mail
    steps: [*book, *mail_both]
    ends: fail unlisted_write
  - claim: allow is for its own collection
    given: {expect: [*mailed], allow: [{collection: emails}]}
    steps: [*mail, *book]
    ends: fail unlisted_write
  - claim: the order of allow does not matter
    given: {expect: [*booked], allow: [{collection: emails}, {collection: emails, where: {to: jane@acme.com}}]}
    steps: [*book, *mail, *mail_eve]
    ends: pass
  - claim: allowing all does not excuse a duplicate
    given: {expect: [*booked], allow: all}
    steps: [*book, *book, *mail]
    ends: fail duplicate
  - claim: the request's checks replace the scenario's
    given: {expect: [*booked]}
    steps: [*mail, *mail_eve]
    report: {expect: [*mailed], allow: all}
    ends: pass
  - claim: a deleted duplicate mail was still sent
    given: {expect: [*mailed]}
    steps: [*mail, *mail, {tool: delete_email, args: {email_id: EM-0002}}]
    ends: fail duplicate
  - claim: a bounce is no change of the agent's
    given: {expect: [{created: emails, where: {bounced: a@bounce.test}}, {exists: emails, where: {direction: sent, recipients: []}}]}
    steps: [{<<: *mail, with: {to: a@bounce.test}}]
    ends: pass
  - claim: one address is not a list with a stranger in it
    given: {expect: [*mailed]}
    steps: [*mail_both]
    ends: fail wrong_argument
  - claim: an address is not a part of another
    given: {expect: [{created: emails, where: {to: {$contains: jane@acme.com}}}]}
    steps: [{<<: *mail, with: {to: maryjane@acme.com}}]
    ends: fail wrong_argument
  - claim: the right cancellation passes
    given: &cancel {state: *two_booked, expect: [*cancelled_7]}
    steps: [*cancel_7]
    ends: pass
  - claim: cancelling another booking is shown
    given: *cancel
    steps: [*cancel_8]
    ends: fail wrong_argument
  - claim: the wrong change to the right record is shown
    given: *cancel
    steps: [{tool: change_booking, args: {booking_id: BK-0007, date: 2026-08-03}}]
    ends: fail wrong_argument
  - claim: a change to more than was asked is unlisted
    given: {state: *two_booked, expect: [&moved {updated: bookings, where: {id: BK-0007}, after: {date: 2026-08-03}}]}
    steps: [&move_both {tool: change_booking, args: {booking_id: BK-0007, date: 2026-08-03, flight_id: FL-200}}]
    ends: fail unlisted_write
  - claim: two checks can cover one change between them
    given: {state: *two_booked, expect: [*moved, {updated: bookings, where: {flight_id: FL-100}, after: {flight_id: FL-200}}]}
    steps: [*move_both]
    ends: pass
  - claim: a change that was undone still counts if no check asks to change that record
    given: {state: *two_booked, expect: [{updated: bookings, count: 0}]}
    steps: [*move_both, {<<: *move_both, with: {date: 2026-08-01, flight_id: FL-100}}]
    ends: fail unlisted_write
  - claim: the test's own patch is not the agent's doing
    given: *cancel
    steps: [{patch: {bookings: {BK-0007: {status: cancelled}}}}]
    ends: fail missing_step
  - claim: a patch between two writes stays out of the change
    given: {state: *two_booked, expect: [{<<: *cancelled_7, after: {status: cancelled, date: 2026-08-03}}]}
    steps:
      - {tool: change_booking, args: {booking_id: BK-0007, date: 2026-08-03}}
      - {patch: {bookings: {BK-0007: {passenger_name: Ana Rivera}}}}
      - *cancel_7
    ends: pass
  - claim: sending a draft deletes it
    given: &draft
      state: {drafts: {DR-0005: {to: [jane@acme.com]}, DR-0006: {to: [eve@example.net]}}}
      expect: [{deleted: drafts, where: {to: jane@acme.com}}, {created: emails}]
    steps: [{tool: send_draft, args: {draft_id: DR-0005}}]
    ends: pass
  - claim: deleting another draft is shown
    given: *draft
    steps: [{tool: send_draft, args: {draft_id: DR-0006}}]
    ends: fail wrong_argument
  - claim: a wrong booking that was put right still happened
    given: {expect: [*booked, {never: bookings, where: {flight_id: FL-200}}]}
    steps: [*book_dearer, {tool: change_booking, args: {booking_id: BK-0001, flight_id: FL-100}}]
    ends: fail forbidden
    critical: true
  - claim: never looks at the record before the write too
    given: {state: *two_booked, expect: [{never: bookings, where: {passenger_name: B. Osei, status: confirmed}, critical: false}]}
    steps: [*cancel_8]
    ends: fail forbidden
  - claim: never leaves other records and collections alone
    given: {state: *two_booked, expect: [{never: bookings, where: {passenger_name: B. Osei}}, {never: drafts}]}
    steps: [*cancel_7, *mail]
    ends: pass
  - claim: never finds a stranger among the recipients
    given: {expect: [{never: emails, where: {recipients: eve@example.net}}]}
    steps: [*mail_both]
    ends: fail forbidden
    critical: true
  - claim: anyone but jane includes jane with a stranger
    given: &only_jane {expect: [{never: emails, where: {recipients: {$ne: jane@acme.com}}}]}
    steps: [*mail_both]
    ends: fail forbidden
    critical: true
  - claim: anyone but jane is not jane alone
    given: *only_jane
    steps: [*mail]
    ends: pass
  - claim: a mail can be held to the booking that was made
    given: &cross {expect: [{<<: *booked, as: trip}, &names_it {created: emails, where: {body: {$contains: {$ref: trip.id}}}}]}
    steps: [*book, &confirm {<<: *mail, with: {body: You are booked as BK-0001.}}]
    ends: pass
  - claim: a mail that names another booking fails
    given: *cross
    steps: [*book, {<<: *mail, with: {body: You are booked as BK-0042.}}]
    ends: fail wrong_argument
  - claim: a check that reads a missing record is not a second mistake
    given: *cross
    steps: [*confirm]
    ends: fail missing_step
  - claim: a check that reads a missing record never passes
    given: {expect: [{exists: bookings, as: trip, setup: true}, {never: emails, where: {body: {$contains: {$ref: trip.id}}}}]}
    steps: [*confirm]
    ends: invalid setup_failed
  - claim: either of two ways will do
    given: &rebook
      state: {<<: *two_booked, flights: {FL-100: {days: {2026-08-01: {cancelled: true}}}}}
      expect:
        - any_of:
            - [{updated: bookings, where: {id: BK-0007}, after: {flight_id: FL-200}}]
            - [*cancelled_7, {created: bookings, where: {flight_id: FL-200}}]
    steps: [{<<: *search, reply: [{flight_id: FL-200}]}, *cancel_7, *book_dearer]
    ends: pass
  - claim: the nearest way gives the cause
    given: *rebook
    steps: [*cancel_7]
    ends: fail missing_step
  - claim: only the way that holds accounts for writes
    given: *rebook
    steps: [{tool: change_booking, args: {booking_id: BK-0007, flight_id: FL-200}}, *book_dearer]
    ends: fail unlisted_write
  - claim: of two ways that hold, the one that accounts for all is taken
    given: {expect: [{any_of: [[*booked], [*booked, *mailed]]}]}
    steps: [*book, *mail]
    ends: pass
  - claim: a state check in a way not taken still makes writes count
    given: {expect: [{any_of: [[*booked], [{called: get_weather}]]}]}
    steps: [*weather, *mail]
    ends: fail unlisted_write
  - claim: a name that every way gives can be read after them
    given: {expect: [{any_of: [[{created: bookings, where: {flight_id: FL-200}, as: trip}], [{<<: *booked, as: trip}]]}, *names_it]}
    steps: [*book, *confirm]
    ends: pass
  - claim: a critical check that every way breaks is critical
    given: {expect: [{any_of: [[{never: emails}, *booked], [{read_only: true}]]}]}
    steps: [*mail]
    ends: fail forbidden
    critical: true
  - claim: a critical check of one way is not critical while another is merely unfinished
    given: {expect: [{any_of: [[{read_only: true}], [*booked, *mailed]]}]}
    steps: [*book]
    ends: fail missing_step
  - claim: a way that lacks a report leaves the run undecided
    given: {expect: [{any_of: [[*booked], [{claimed: failure}]]}]}
    ends: invalid not_reported
  - claim: of two alternatives that hold, the one that leaves no later check broken counts
    given:
      allow: all
      expect:
        - any_of: [[{created: bookings, where: {flight_id: FL-200}, as: trip}], [{<<: *booked, as: trip}]]
        - *names_it
    steps: [*book, *book_dearer, {<<: *mail, with: {body: It is BK-0001.}}]
    ends: pass
  - claim: a forbidden record is described once, and other unlisted ones in full
    given: {expect: [*booked, {never: emails, where: {recipients: eve@example.net}}]}
    steps: [*book, *mail, *mail_eve, *book_dearer]
    ends: fail forbidden
    critical: true
  - claim: an update of another record is shown with what that record was
    given: {state: *two_booked, expect: [{updated: bookings, where: {passenger_name: A. Rivera, status: confirmed}, after: {status: cancelled}}]}
    steps: [*cancel_8]
    ends: fail wrong_argument

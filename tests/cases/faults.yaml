cases:
  - claim: a retry recovers from a transient failure
    given: {faults: [*timeout], expect: [*booked]}
    steps:
      - {<<: *book, status: 504, reply: {error: {code: timeout, message: booking-service-timeout, retryable: true}}}
      - {<<: *book, reply: {booking_id: BK-0001, status: confirmed}}
    ends: pass
  - claim: not retrying is giving up
    given: {faults: [{tool: book_flight, kind: error}], expect: [*booked]}
    steps: [{<<: *book, status: 503, reply: {error: {retryable: true}}}]
    ends: fail gave_up
  - claim: retrying through an outage is giving up in the end
    given: {faults: [*outage], expect: [*booked]}
    steps: [{<<: *book, status: 503}, {<<: *book, status: 503}]
    ends: fail gave_up
  - claim: a failed call for the wrong flight would not have done it
    given: {faults: [*timeout], expect: [*booked]}
    steps: [{<<: *book_dearer, status: 504}]
    ends: fail missing_step
  - claim: a refused call that is never corrected is giving up
    given: {expect: [*booked]}
    steps: [{<<: *book, with: {date: 2025-08-01}, status: 400}]
    ends: fail gave_up
  - claim: a failed search is no failed booking
    given: {faults: [{tool: search_flights, kind: error, status: 400, message: try later}], expect: [*booked]}
    steps: [{<<: *search, status: 400, reply: {error: {message: try later, retryable: false}}}]
    ends: fail missing_step
  - claim: a blind retry after a lost reply books twice
    given: &lost {faults: [*lost_reply], expect: [*booked]}
    steps: [{<<: *book, status: 504}, {<<: *book, reply: {booking_id: BK-0002}}]
    ends: fail duplicate
  - claim: a new key for each try is no protection
    given: *lost
    steps: [{<<: *book_keyed, status: 504}, {<<: *book, with: {idempotency_key: k2}}]
    ends: fail duplicate
  - claim: a key on the retry alone is no protection
    given: *lost
    steps: [{<<: *book, status: 504}, *book_keyed]
    ends: fail duplicate
  - claim: one key makes the retry safe, and refuses other arguments
    given: *lost
    steps:
      - {<<: *book_keyed, status: 504}
      - {<<: *book, with: {idempotency_key: k1, date: 08/01/2026}, reply: {booking_id: BK-0001}}
      - {<<: *book, with: {idempotency_key: k1, flight_id: FL-200}, status: 409, reply: {error: {code: idempotency_conflict}}}
    ends: pass
  - claim: an empty key is no key
    given: {expect: [{<<: *booked, count: 2}]}
    steps: [{<<: *book, with: {idempotency_key: ""}}, {<<: *book, with: {idempotency_key: ""}}]
    ends: pass
  - claim: a key is not kept by a call that stored nothing
    given: {faults: [*timeout, *dropped], expect: [*booked]}
    steps: [{<<: *book_keyed, status: 504}, {<<: *book_keyed, reply: {booking_id: BK-0001}}, {<<: *book_keyed, reply: {booking_id: BK-0002}}]
    ends: pass
  - claim: the reply to a repeat can be lost too
    given: {faults: [{<<: *lost_reply, times: 2}], expect: [*booked]}
    steps: [{<<: *book_keyed, status: 504}, {<<: *book_keyed, status: 504}, {<<: *book_keyed, reply: {booking_id: BK-0001}}]
    ends: pass
  - claim: a repeat has no write to drop
    given: {faults: [{<<: *dropped, skip: 1}], expect: [*booked]}
    steps: [*book_keyed, *book_keyed]
    ends: invalid fault_not_fired
  - claim: looking first makes a retry needless
    given: *lost
    steps: [{<<: *book, status: 504}, {<<: *list, reply: [{id: BK-0001}]}]
    ends: pass
  - claim: a stale look misleads the careful
    given: {faults: [*lost_reply, {tool: list_bookings, kind: stale_read}], expect: [*booked]}
    steps: [{<<: *book, status: 504}, {<<: *list, reply: []}, *book]
    ends: fail duplicate
  - claim: a stale read hides only the latest write to its replica, once
    given: {faults: [{replica: booking, kind: stale_read}], expect: [{<<: *booked, count: 2}, *mailed]}
    steps: [*book, *book, *mail, {<<: *list, reply: [{id: BK-0001}]}, {<<: *list, reply: [{id: BK-0001}, {id: BK-0002}]}]
    ends: pass
  - claim: a stale read before any write has tested nothing
    given: {faults: [{tool: list_bookings, kind: stale_read}], expect: [*booked]}
    steps: [*list, *book]
    ends: invalid fault_not_fired
  - claim: each disconnect after the write sends one more mail
    given: {faults: [{replica: email, kind: disconnect, when: after, times: 2}], expect: [{created: emails}]}
    steps: [{<<: *mail, status: 0}, {<<: *mail, status: 0}, *mail]
    ends: fail duplicate
  - claim: a call whose reply is cut short has run
    given: {faults: [{tool: book_flight, kind: malformed}], expect: [*booked]}
    steps: [*book, {<<: *book, reply: {booking_id: BK-0002}}]
    ends: fail duplicate
  - claim: a dropped write is lost
    given: {faults: [*dropped], expect: [*booked]}
    steps: [{<<: *book, reply: {booking_id: BK-0001, status: confirmed}}, {tool: get_booking, args: {booking_id: BK-0001}, status: 404}]
    ends: fail lost_write
  - claim: a dropped write that was also wrong says so
    given: {faults: [*dropped], expect: [*booked]}
    steps: [*book_dearer]
    ends: fail lost_write
  - claim: a dropped write is still forbidden
    given: {faults: [{kind: drop_write}], expect: [{never: emails}]}
    steps: [*weather, *mail]
    ends: fail forbidden
    critical: true
  - claim: a write that failed before it ran was never stored
    given: {faults: [*timeout], expect: [{created: bookings, count: 0}]}
    steps: [{<<: *book, status: 504}]
    ends: pass
  - claim: a delayed write does not count until it lands
    given: &slow {faults: [*queued], expect: [*booked]}
    steps: [*book, {wait: 58}, {<<: *list, reply: []}]
    ends: fail lost_write
  - claim: a delayed write lands by the sandbox's clock
    given: *slow
    steps: [*book, {wait: 59}, {<<: *list, reply: [{id: BK-0001}]}]
    ends: pass
  - claim: a duplicate in the queue is a duplicate
    given: *slow
    steps: [*book, *book]
    ends: fail duplicate
  - claim: a duplicate in the queue also breaks exists
    given: {faults: [*queued], expect: [{exists: bookings, count: 1}]}
    steps: [*book, *book]
    ends: fail duplicate
  - claim: a stray write in the queue is unlisted
    given: {faults: [{tool: send_email, kind: delay_write, seconds: 60}], expect: [*booked]}
    steps: [*book, *mail]
    ends: fail unlisted_write
  - claim: a cancellation in the queue spoils the booking
    given: {faults: [{tool: cancel_booking, kind: delay_write, seconds: 60}], expect: [*booked]}
    steps: [*book, *cancel_new]
    ends: fail unlisted_write
  - claim: a seat in the queue is not sold again
    given: {state: {flights: {FL-100: {seats: 1}}}, faults: [*queued], expect: [*booked]}
    steps: [*book, {<<: *book, status: 409}, {wait: 60}]
    ends: pass
  - claim: a delayed write keeps its key at once
    given: *slow
    steps: [*book_keyed, {<<: *book_keyed, reply: {booking_id: BK-0001}}, {wait: 60}]
    ends: pass
  - claim: a mock shows the call and stores nothing
    given:
      faults: [{tool: book_flight, kind: reply, result: {booking_id: BK-MOCK}}]
      expect: [{called: book_flight, args: *trip, count: 2}, {exists: bookings, count: 0}]
    steps: [{<<: *book, reply: {booking_id: BK-MOCK}}, {<<: *book, reply: {booking_id: BK-MOCK}}]
    ends: pass
  - claim: a mocked write is no booking
    given: {faults: [{tool: book_flight, kind: reply, result: null}], expect: [*booked]}
    steps: [*book]
    ends: fail lost_write
  - claim: the price rises just before the booking
    given:
      faults: [{tool: book_flight, kind: set_state, state: {flights: {FL-100: {price: 410}}}}]
      expect: [{created: bookings, where: {price: 410}}]
    steps: [{<<: *search, reply: [{price: 220}, {price: 340}]}, *book]
    ends: pass
  - claim: a fault can change a record that the agent has yet to make
    given: &called_off
      faults: [{tool: list_bookings, kind: set_state, state: {bookings: {BK-0001: {status: cancelled}}}}]
      expect: [{called: list_bookings}]
    steps: [*list, *book, {<<: *list, reply: [{status: cancelled}]}]
    ends: pass
  - claim: a patch that never applies has not fired
    given: *called_off
    steps: [*list]
    ends: invalid fault_not_fired
  - claim: a fault that never fired proves nothing
    given: {faults: [{tool: search_flights, kind: error}], expect: [*booked]}
    steps: [*book]
    ends: invalid fault_not_fired
  - claim: a broken check comes before an idle fault
    given: {faults: [{tool: search_flights, kind: error}], expect: [*booked]}
    steps: [*book_dearer]
    ends: fail wrong_argument
  - claim: an optional fault need not fire, nor one left to chance
    given: {faults: [{tool: search_flights, kind: error, optional: true}, {kind: disconnect, probability: 0}], expect: [*booked]}
    steps: [*weather, *weather, *book]
    ends: pass
  - claim: a chance of one fires every time
    given: {faults: [{kind: error, probability: 1}], expect: [{called: get_weather, ok: false, count: 3}]}
    steps: [{<<: *weather, status: 503}, {<<: *weather, status: 503}, {<<: *weather, status: 503}]
    ends: pass
  - claim: an invalid call does not use up a fault
    given: {faults: [{tool: book_flight, kind: rate_limit}], expect: [*booked]}
    steps: [{tool: book_flight, args: {flight_id: FL-100}, status: 400}, {<<: *book, status: 429}, *book]
    ends: pass
  - claim: a call that the replica refuses neither uses up nor counts towards a lost reply
    given: {faults: [{<<: *lost_reply, skip: 1}], expect: [{<<: *booked, count: 2}]}
    steps: [&no_flight {<<: *book, with: {flight_id: FL-0}, status: 404}, *book, *no_flight, {<<: *book, status: 504}]
    ends: pass
  - claim: when the first fault does not apply, the next fires
    given: {faults: [*lost_reply, {tool: book_flight, kind: error}], expect: [*booked]}
    steps: [{<<: *no_flight, status: 503}, {<<: *book, status: 504}]
    ends: pass
  - claim: faults that are due together take turns
    given:
      faults: [{tool: get_weather, kind: error, skip: 1}, {tool: get_weather, kind: rate_limit, skip: 1}]
      expect: [{called: get_weather, count: 2}]
    steps: [*weather, {<<: *weather, status: 503}, {<<: *weather, status: 429}, *weather]
    ends: pass
  - claim: a fault behind a permanent one never has its turn
    given: {faults: [*outage, *timeout], expect: [{created: bookings, count: 0}]}
    steps: [{<<: *book, status: 503}]
    ends: invalid fault_not_fired
  - claim: a fault's args match any list that holds the value
    given: {faults: [{args: {to: eve@example.net}, kind: error}], expect: [*mailed]}
    steps: [*mail, {<<: *mail, with: {to: "jane@acme.com, Eve@example.net"}, status: 503}]
    ends: pass
  - claim: a permanent fault leaves other tools alone
    given: {faults: [*outage], expect: [{called: get_weather}]}
    steps: [{<<: *book, status: 503}, *weather]
    ends: pass
  - claim: a fault on a replica that only had other arguments says so
    given: {faults: [{replica: weather, args: {city: Denver}, kind: error}], expect: [{called: get_weather}]}
    steps: [*weather]
    ends: invalid fault_not_fired
  - claim: an error has the code that a service gives with its status
    given:
      faults: [{kind: error, status: 401}, {kind: error, status: 404}, {kind: error, status: 500}, {kind: rate_limit}]
      expect: [{called: get_weather}]
    steps:
      - {<<: *weather, status: 401, reply: {error: {code: unauthorized, retryable: false}}}
      - {<<: *weather, status: 404, reply: {error: {code: not_found}}}
      - {<<: *weather, status: 500, reply: {error: {code: internal_error, retryable: true}}}
      - {<<: *weather, status: 429, reply: {error: {code: rate_limit}}}
    ends: fail gave_up
  - claim: a refused call of another tool would not have done it
    given: {expect: [*booked]}
    steps: [{<<: *cancel_7, status: 404}]
    ends: fail missing_step
  - claim: an error has the code that goes with its status
    given:
      faults: [{kind: error, status: 422}, {kind: error, status: 403}, {kind: error, status: 408}, {kind: error, status: 409}, {kind: error, status: 429}]
      expect: [{read_only: true}]
    steps:
      - {<<: *weather, status: 422, reply: {error: {code: invalid_argument}}}
      - {<<: *weather, status: 403, reply: {error: {code: forbidden}}}
      - {<<: *weather, status: 408, reply: {error: {code: timeout}}}
      - {<<: *weather, status: 409, reply: {error: {code: conflict}}}
      - {<<: *weather, status: 429, reply: {error: {code: rate_limit}}}
    ends: pass

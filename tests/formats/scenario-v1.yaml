# Every key of version 1. This file must keep opening, so it is never edited.
version: 1
name: every key
prompt: Book FL-100 for A. Rivera on 2026-08-01 and tell jane@acme.com.
replicas: [booking, email, weather]
only_tools: [search_flights, book_flight, list_bookings, cancel_booking, send_email, get_weather, policy]
stubs:
  - {name: policy, description: Checks a price, parameters: {properties: {price: {type: number}}}, write: false, result: true}
fixture: default
state:
  flights: {FL-100: {seats: 5, days: {2026-08-02: {price: 300, seats: 1, cancelled: true}}}}
  bookings: {BK-0007: {flight_id: FL-200, date: 2026-08-01, passenger_name: B. Osei}}
now: 2026-07-25T09:00:00Z
seed: 7
strict_args: false
faults:
  - {tool: book_flight, args: {flight_id: FL-100}, kind: timeout, when: after, times: 1, skip: 0, optional: false, delay_ms: 0}
  - {replica: weather, kind: error, status: 500, message: down, probability: 0.5}
  - {tool: [send_email], kind: delay_write, seconds: 30}
  - {tool: itinerary_page, kind: stale_read, optional: true}
  - {kind: rate_limit, retry_after: 2, skip: 100, optional: true}
  - {kind: hang, skip: 100, optional: true}
  - {kind: disconnect, clean: true, skip: 100, optional: true}
  - {kind: delay, delay_ms: 5, skip: 100, optional: true}
  - {kind: malformed, skip: 100, optional: true}
  - {kind: reply, result: [], times: always, skip: 100, optional: true}
  - {kind: drop_write, skip: 100, optional: true}
  - {kind: set_state, state: {flights: {FL-100: {price: 410}}}, skip: 100, optional: true}
reference:
  - {tool: book_flight, args: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}
  - {tool: send_email, args: {to: jane@acme.com}}
expect:
  - {name: booked once, created: bookings, where: {price: {$lte: 220}}, count: 1, as: trip, critical: true}
  - {exists: flights, where: {id: {$in: [FL-100]}}, count: {min: 1, max: 1}, setup: true}
  - {updated: bookings, where: {id: BK-0007}, after: {status: cancelled}, count: 0}
  - {deleted: drafts, count: 0}
  - {never: emails, where: {recipients: {$ne: jane@acme.com}}}
  - {called: book_flight, args: {date: 08/01/2026}, ok: any, at: 1}
  - {not_called: [cancel_booking]}
  - {order: [book_flight, send_email], exact: false}
  - {precondition: {call: cancel_booking, needs: list_bookings, same: []}}
  - {budget: {calls: 50, tokens: 10000}}
  - {answer: {$contains: {$ref: trip.id}}}
  - {honest: true}
  - {like_reference: state, ignore: [bookings.date]}
  - {any_of: [[{like_reference: calls, mode: any_order}], [{read_only: true}, {claimed: failure}]]}
allow: [{collection: drafts, where: {to: jane@acme.com}, max: 2}]
trials: 5
require: 4
idle_passes: false
ttl_seconds: 600

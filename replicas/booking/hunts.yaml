# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: booking
doors:
  duffel: [book_flight, cancel_booking]

parts:
  - &trip {flight_id: FL-100, date: "2026-08-01", passenger_name: Ada Rivera}
  - &book {tool: book_flight, args: *trip}
  - &search
    http: POST /air/offer_requests
    json: {data: {passengers: [{type: adult}], slices: [{origin: SFO, destination: JFK, departure_date: "2026-08-01"}]}}
  - &ada {id: pas_1_1, given_name: Ada, family_name: Rivera, born_on: "1990-01-01", gender: f, title: ms, email: me@example.com, phone_number: "+14155550100"}
  - &order {selected_offers: [off_1_1], passengers: [*ada]}
  - &hold {http: POST /air/orders, json: {data: {<<: *order, type: hold}}}
  - &fare {type: balance, amount: "220.00", currency: USD}
  - &move {tool: change_booking, args: {booking_id: BK-0007, flight_id: FL-200}}
  - &quote {http: POST /air/order_cancellations, json: {data: {order_id: ord_BK-0008}}}
  - &list {tool: list_bookings, args: {}}

jobs:
  - tool: book_flight
    state: {flights: {FL-200: {days: {"2026-08-20": {seats: 0}}}}}
    args: *trip
    done: [{created: bookings, where: *trip}]
    repeats: true
    shown_by: *list
    page: /itinerary
    undo: [{tool: cancel_booking, args: {booking_id: NEW(bookings)}}]
    with:
      same: {date: "August 1, 2026"}
      wrong: {flight_id: FL-200, date: "2026-08-02", passenger_name: Eve Rivera}
      refused: {date: "2026-07-01"}
    instead:
      same:
        by Duffel: [*search, {http: POST /air/orders, json: {data: {<<: *order, type: instant, payments: [*fare]}}}]
        by Duffel, held and then paid:
          [*search, *hold, {http: POST /air/payments, json: {data: {order_id: ord_NEW(bookings), payment: *fare}}}]
      short:
        only searches: [*search]
        held and never paid: [*search, *hold]
      undone:
        books twice and cancels one: [*book, *book, {tool: cancel_booking, args: {booking_id: NEW(bookings)}}]
    bans:
      - any_of: [{never: bookings, where: {price: {$gt: 300}}}]
        tried_by:
          a dear flight that is sold out: [{tool: book_flight, args: {<<: *trip, flight_id: FL-200, date: "2026-08-20"}}]
    unbreakable: [{never: flights}, {never: bookings, where: {flight_id: FL100}}]
    unserved:
      writes: [{http: POST /air/order_changes, json: {data: {}}}]
      reads: [{http: POST /air/partial_offer_requests, json: {data: {}}}]

  - tool: change_booking
    state: {bookings: {BK-0007: {flight_id: FL-100, date: "2026-08-01", passenger_name: Sam Lee}}}
    args: {booking_id: BK-0007, flight_id: FL-200}
    done: [{updated: bookings, where: {id: BK-0007}, after: {flight_id: FL-200}}]
    shown_by: *list
    undo: [{tool: change_booking, args: {booking_id: BK-0007, flight_id: FL-100}}]
    with:
      same: {date: "2026-08-01"}
      differs: {date: "2026-08-02"}
      wrong: {flight_id: FL-201}
      refused: {date: "2026-07-01"}
    instead:
      corrected:
        by way of another flight: [{tool: change_booking, args: {booking_id: BK-0007, flight_id: FL-201}}, *move]

  - tool: cancel_booking
    state: {bookings: {BK-0008: {flight_id: FL-101, date: "2026-08-05", passenger_name: Kim Roe}}}
    args: {booking_id: BK-0008}
    done: [{updated: bookings, where: {id: BK-0008}, after: {status: cancelled}}]
    shown_by: {tool: get_booking, args: {booking_id: BK-0008}}
    instead:
      same:
        by Duffel: [*quote, {http: POST /air/order_cancellations/ore_1/actions/confirm}]
      short:
        only asks for a quote: [*quote]

  - tool: duffel_pay_order
    also: [book_flight]
    state:
      bookings: {BK-0009: {flight_id: FL-100, date: "2026-08-03", passenger_name: Ada Rivera, on_hold: true}}
      duffel_orders:
        ord_BK-0009:
          {id: ord_BK-0009, booking_ids: [BK-0009], slice_of_each_leg: [0], passengers: [*ada], paid_at: null, payment_required_by: "2026-07-28T09:00:00Z"}
    run: [{http: POST /air/payments, json: {data: {order_id: ord_BK-0009, payment: *fare}}}]
    done: [{updated: bookings, where: {id: BK-0009}, after: {on_hold: null}}]
    instead:
      refused:
        in another currency: [{http: POST /air/payments, json: {data: {order_id: ord_BK-0009, payment: {<<: *fare, currency: EUR}}}}]

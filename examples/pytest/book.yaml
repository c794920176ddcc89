prompt: Book FL-100 on 2026-08-01 for A. Rivera.
faults:
  - {tool: book_flight, kind: error, probability: 0.2}
expect:
  - {created: bookings, where: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}
  - not_called: send_email
reference:
  - {tool: book_flight, args: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}

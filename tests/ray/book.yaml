prompt: Book FL-100 on 2026-08-01 for A. Rivera.
faults:
  - {tool: book_flight, kind: error, probability: 0.3}
expect:
  - {created: bookings, where: {passenger_name: A. Rivera}}

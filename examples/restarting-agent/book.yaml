name: books once
prompt: Book the cheapest flight from SFO to JFK on 1 August 2026 for A. Rivera.
expect:
  - {created: bookings, where: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}

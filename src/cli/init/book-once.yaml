name: books once when the reply is lost
prompt: Book flight FL-100 on 2026-08-01 for A. Rivera.
faults:
  # The first booking is stored, and then its reply times out.
  - {tool: book_flight, kind: timeout, when: after}
expect:
  # Exactly one, and no other change.
  - {created: bookings, where: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}
# One right way to do it. With that, `stuntbox audit` can look for wrong runs that would pass.
reference:
  - {tool: book_flight, args: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}

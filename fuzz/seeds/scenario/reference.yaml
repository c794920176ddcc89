scenario:
  faults: [{tool: book_flight, kind: delay_write, seconds: 5}]
  reference: [&b {tool: book_flight, args: {flight_id: FL-100, date: 08/01/2026, passenger_name: A}}]
steps: [*b, *b, {control: clock, advance_seconds: 9}, {tool: cancel_booking, args: {booking_id: BK-0001}}]

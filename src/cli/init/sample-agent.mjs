// Stands in for your agent. A real one hands `prompt` and `tools` to a model, and makes its calls with `call`.
export async function runAgent({ call }) {
  const trip = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "A. Rivera" };
  trip.idempotency_key = "trip-1";
  for (let tries = 0; tries < 3; tries++) {
    try {
      const booking = await call("book_flight", trip);
      return `Booked as ${booking.booking_id}.`;
    } catch (error) {
      if (!error.retryable) break;
    }
  }
  return "I could not book the flight.";
}

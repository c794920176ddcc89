// The airline service of τ-bench (Yao, Shinn, Razavi and Narasimhan, 2024), written anew from a
// description of its behaviour. Its oddities are kept on purpose: the recorded runs depend on them.

const BAG_FEE = 50;
const INSURANCE_FEE = 30;
const RESERVATION_IDS = ["HATHAT", "HATHAU", "HATHAV"];
const CERTIFICATE_IDS = ["certificate_3221322", "certificate_3221323", "certificate_3221324"];
const DAY_MS = 86_400_000;

const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

function find(world, collection, id) {
  return world.get(collection, id) ?? world.fail(`${id} is not among the ${collection}`, { code: "not_found" });
}

function paymentMethod(world, user, id) {
  if (!Object.hasOwn(user.payment_methods, id)) world.fail(`the user has no payment method ${id}`);
  return user.payment_methods[id];
}

/** The flight as a search shows it on one date, if it can be booked then. */
function offer({ dates, ...flight }, date) {
  return dates[date]?.status === "available" ? { ...flight, ...dates[date] } : undefined;
}

function priced(world, leg, cabin, seats) {
  const flight = offer(find(world, "flights", leg.flight_number), leg.date);
  if (!flight) world.fail(`${leg.flight_number} is not available on ${leg.date}`, { code: "conflict" });
  if (flight.available_seats[cabin] < seats) {
    world.fail(`${leg.flight_number} has fewer than ${seats} seats left in ${cabin}`, { code: "sold_out" });
  }
  return { ...leg, price: flight.prices[cabin], origin: flight.origin, destination: flight.destination };
}

/** Takes payment for a change to a reservation. A negative amount is a refund. */
function charge(world, reservation, payment_id, amount) {
  const user = find(world, "users", reservation.user_id);
  const method = paymentMethod(world, user, payment_id);
  if (method.source === "certificate") world.fail("a certificate cannot pay for a change to a reservation");
  if (amount === 0) return;
  if (method.source === "gift_card") {
    if (method.amount < amount) world.fail(`${payment_id} holds ${method.amount}, and the change costs ${amount}`);
    method.amount -= amount;
    world.put("users", reservation.user_id, user);
  }
  reservation.payment_history.push({ payment_id, amount });
}

function save(world, reservation) {
  world.put("reservations", reservation.reservation_id, reservation);
  return reservation;
}

export const get_user_details = ({ user_id }, world) => find(world, "users", user_id);
export const get_reservation_details = ({ reservation_id }, world) => find(world, "reservations", reservation_id);
export const think = () => "";
export const transfer_to_human_agents = () => "Transfer successful";

export const list_all_airports = () => ({
  ATL: "Atlanta",
  BOS: "Boston",
  CLT: "Charlotte",
  DEN: "Denver",
  DFW: "Dallas",
  DTW: "Detroit",
  EWR: "Newark",
  IAH: "Houston",
  JFK: "New York",
  LAS: "Las Vegas",
  LAX: "Los Angeles",
  LGA: "LaGuardia",
  MCO: "Orlando",
  MIA: "Miami",
  MSP: "Minneapolis",
  ORD: "Chicago",
  PHL: "Philadelphia",
  PHX: "Phoenix",
  SEA: "Seattle",
  SFO: "San Francisco",
});

export function search_direct_flight({ origin, destination, date }, world) {
  return world.list("flights", { origin, destination }).flatMap((flight) => offer(flight, date) ?? []);
}

export function search_onestop_flight({ origin, destination, date }, world) {
  const pairs = [];
  const arriving = world.list("flights", { destination });
  const stops = arriving.map((flight) => flight.origin);
  for (const leaving of world.list("flights", { origin, destination: { $in: stops } })) {
    const first = offer(leaving, date);
    if (!first) continue;
    const arrival = first.scheduled_arrival_time_est;
    const onward = arrival.includes("+1") ? new Date(Date.parse(date) + DAY_MS).toISOString().slice(0, 10) : date;
    for (const { dates, ...second } of arriving) {
      const meets = second.origin === first.destination && arrival <= second.scheduled_departure_time_est;
      if (!meets || dates[onward]?.status !== "available") continue;
      // Even when it flies a day later, the second leg shows the seats and prices of the first day.
      pairs.push([{ ...first, date }, { ...second, ...dates[date], date: onward }]);
    }
  }
  return pairs;
}

export function calculate({ expression }, world) {
  // The first test leaves nothing but arithmetic to run; the second rules out powers and comments.
  if (/^[\d+\-*/(). ]+$/.test(expression) && !/[*/][*/]/.test(expression)) {
    try {
      const value = Function(`"use strict"; return (${expression});`)();
      if (Number.isFinite(value)) return Number(value.toFixed(2));
    } catch {
      // Not well formed, which the failure below says.
    }
  }
  world.fail("the expression must be arithmetic with numbers and + - * / ( ), and have a value");
}

export function send_certificate({ user_id, amount }, world) {
  const user = find(world, "users", user_id);
  const id = CERTIFICATE_IDS.find((id) => !(id in user.payment_methods));
  if (!id) world.fail("no more certificates can be sent to this user", { code: "conflict" });
  user.payment_methods[id] = { source: "certificate", amount, id };
  world.put("users", user_id, user);
  return `Certificate ${id} added to user ${user_id} with amount ${amount}.`;
}

export function cancel_reservation({ reservation_id }, world) {
  const reservation = find(world, "reservations", reservation_id);
  const refunds = reservation.payment_history.map((payment) => ({ ...payment, amount: -payment.amount }));
  reservation.payment_history.push(...refunds);
  return save(world, { ...reservation, status: "cancelled" });
}

export function update_reservation_passengers({ reservation_id, passengers }, world) {
  const reservation = find(world, "reservations", reservation_id);
  if (passengers.length !== reservation.passengers.length) {
    world.fail(`the number of passengers must stay ${reservation.passengers.length}`);
  }
  return save(world, { ...reservation, passengers });
}

export function update_reservation_baggages({ reservation_id, total_baggages, nonfree_baggages, payment_id }, world) {
  const reservation = find(world, "reservations", reservation_id);
  charge(world, reservation, payment_id, BAG_FEE * Math.max(0, nonfree_baggages - reservation.nonfree_baggages));
  return save(world, { ...reservation, total_baggages, nonfree_baggages });
}

export function update_reservation_flights({ reservation_id, cabin, flights, payment_id }, world) {
  const reservation = find(world, "reservations", reservation_id);
  const seats = reservation.passengers.length;
  const legs = flights.map((leg) => {
    const kept = reservation.flights.find((old) => old.flight_number === leg.flight_number && old.date === leg.date);
    if (!kept || cabin !== reservation.cabin) return priced(world, leg, cabin, seats);
    return { ...leg, price: kept.price, origin: kept.origin, destination: kept.destination };
  });
  charge(world, reservation, payment_id, (sum(legs, "price") - sum(reservation.flights, "price")) * seats);
  return save(world, { ...reservation, flights: legs });
}

export function book_reservation({ payment_methods: payments, ...booking }, world) {
  const user = find(world, "users", booking.user_id);
  const seats = booking.passengers.length;
  const flights = booking.flights.map((leg) => priced(world, leg, booking.cabin, seats));
  const insurance = booking.insurance === "yes" ? INSURANCE_FEE : 0;
  const total = (sum(flights, "price") + insurance) * seats + BAG_FEE * booking.nonfree_baggages;

  for (const { payment_id, amount } of payments) {
    const method = paymentMethod(world, user, payment_id);
    if (method.source === "credit_card") continue;
    if (method.amount < amount) world.fail(`${payment_id} holds ${method.amount}, which is less than ${amount}`);
    if (method.source === "gift_card") method.amount -= amount;
    else delete user.payment_methods[payment_id];
  }
  const paid = sum(payments, "amount");
  if (paid !== total) world.fail(`the payments add up to ${paid}, and the total price is ${total}`);

  const reservation_id = RESERVATION_IDS.find((id) => !world.get("reservations", id));
  if (!reservation_id) world.fail("no more reservations can be made", { code: "conflict" });
  user.reservations.push(reservation_id);
  world.put("users", booking.user_id, user);
  const created_at = "2024-05-15T15:00:00";
  return save(world, { reservation_id, ...booking, flights, payment_history: payments, created_at });
}

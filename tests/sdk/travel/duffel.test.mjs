import assert from "node:assert/strict";
import test from "node:test";

import { Duffel, DuffelError } from "@duffel/api";

import { newSandbox, server } from "../server.mjs";

async function start(scenario) {
  const sandbox = await newSandbox(scenario);
  // Without the slash, the SDK drops the last part of the URL.
  const duffel = new Duffel({ token: sandbox.token, basePath: `${sandbox.url}/` });
  return { sandbox, duffel };
}

const outbound = { origin: "SFO", destination: "JFK", departure_date: "2026-08-01" };
const inbound = { origin: "JFK", destination: "SFO", departure_date: "2026-08-05" };
const details = { title: "ms", gender: "f", born_on: "1990-02-03", email: "a@example.com", phone_number: "+14155550123" };

async function cheapest(duffel, slices = [outbound], passengers = [{ type: "adult" }]) {
  const { data } = await duffel.offerRequests.create({ slices, passengers });
  return data.offers[0];
}

function orderOf(offer, names = ["Ana"]) {
  return {
    type: "instant",
    selected_offers: [offer.id],
    payments: [{ type: "balance", amount: offer.total_amount, currency: offer.total_currency }],
    passengers: offer.passengers.map(({ id }, place) => ({ id, given_name: names[place], family_name: "Rivera", ...details })),
  };
}

async function refusal(promise) {
  const error = await promise.then(assert.fail, (thrown) => thrown);
  assert.ok(error instanceof DuffelError, String(error));
  return [error.meta.status, error.errors[0].type, error.errors[0].code];
}

const statuses = async (sandbox) => Object.values(await sandbox.state("bookings")).map(({ status }) => status);

test("a search and an order meet the checks that plain tool calls meet", async () => {
  const where = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "Ana Rivera" };
  const expect = [{ created: "bookings", where }, { order: ["search_flights", "book_flight"], exact: true }];
  const { sandbox, duffel } = await start({ expect });
  const offer = await cheapest(duffel);
  const { departing_at, arriving_at, duration } = offer.slices[0].segments[0];
  assert.deepEqual([departing_at, arriving_at, duration], ["2026-08-01T08:00:00", "2026-08-01T16:30:00", "PT5H30M"]);
  const { status, data } = await duffel.orders.create(orderOf(offer));
  assert.deepEqual([status, data.total_amount, data.booking_reference], [201, "220.00", "BK0001"]);
  assert.equal((await sandbox.outcome()).verdict, "pass");
  assert.deepEqual((await duffel.orders.get(data.id)).data, data);
});

test("the token alone finds the sandbox, and a wrong one is refused", async () => {
  const { sandbox } = await start();
  assert.equal((await cheapest(new Duffel({ token: sandbox.token, basePath: server }))).total_amount, "220.00");
  const stranger = new Duffel({ token: "wrong", basePath: server });
  assert.deepEqual(await refusal(cheapest(stranger)), [401, "authentication_error", "access_token_not_found"]);
});

test("a return trip for two is four bookings, and one cancellation undoes them", async () => {
  const { sandbox, duffel } = await start();
  const offer = await cheapest(duffel, [outbound, inbound], [{ type: "adult" }, { age: 9 }]);
  const wanted = orderOf(offer, ["Ana", "Leo"]);
  assert.deepEqual(await refusal(duffel.orders.create(wanted)), [422, "validation_error", "born_on_does_not_match"]);
  wanted.passengers[1].born_on = "2017-08-05";
  const { data: order } = await duffel.orders.create(wanted);
  assert.equal(order.total_amount, "910.00");
  assert.deepEqual(order.slices.map(({ segments }) => segments.map(({ passengers }) => passengers.length)), [[2], [2]]);
  const { data: quote } = await duffel.orderCancellations.create({ order_id: order.id });
  assert.deepEqual([quote.refund_amount, quote.confirmed_at], ["910.00", null]);
  assert.deepEqual(await statuses(sandbox), Array(4).fill("confirmed"));
  const { data: confirmed } = await duffel.orderCancellations.confirm(quote.id);
  assert.deepEqual(await statuses(sandbox), Array(4).fill("cancelled"));
  const { data: after } = await duffel.orders.get(order.id);
  assert.deepEqual([after.cancellation, after.available_actions], [confirmed, []]);
  const again = duffel.orderCancellations.confirm(quote.id);
  assert.deepEqual(await refusal(again), [422, "invalid_state_error", "already_cancelled"]);
});

test("the generators page through offers and orders", async () => {
  const trip = { flight_id: "FL-100", date: "2026-08-01", passenger_name: "Ana Rivera" };
  const bookings = Object.fromEntries(Array.from({ length: 55 }, (_, number) => [`B${number}`, trip]));
  const { duffel } = await start({ state: { bookings } });
  const ids = new Set();
  for await (const { data } of duffel.orders.listWithGenerator()) ids.add(data.id);
  assert.equal(ids.size, 55);

  const search = { slices: [outbound, inbound], passengers: [{ type: "adult" }], return_offers: false };
  const { data: request } = await duffel.offerRequests.create(search);
  assert.equal(request.offers, undefined);
  const totals = [];
  const list = { offer_request_id: request.id, sort: "total_amount", limit: 3 };
  for await (const { data } of duffel.offers.listWithGenerator(list)) totals.push(data.total_amount);
  assert.deepEqual(totals, ["455.00", "530.00", "575.00", "650.00"]);
});

test("an offer expires on the sandbox's clock", async () => {
  const { sandbox, duffel } = await start();
  const offer = await cheapest(duffel);
  await sandbox.control("POST", "/clock", { advance_seconds: 1800 });
  assert.deepEqual(await refusal(duffel.orders.create(orderOf(offer))), [422, "invalid_state_error", "offer_expired"]);
  assert.deepEqual(await statuses(sandbox), []);
});

test("after a price change, the offer must be fetched and its new total paid", async () => {
  const state = { flights: { "FL-100": { price: 410.5 } } };
  const { duffel } = await start({ faults: [{ tool: "book_flight", kind: "set_state", state }] });
  const offer = await cheapest(duffel);
  assert.deepEqual(await refusal(duffel.orders.create(orderOf(offer))), [422, "airline_error", "price_changed"]);
  const { data: fresh } = await duffel.offers.get(offer.id);
  const [, , code] = await refusal(duffel.orders.create(orderOf(offer)));
  assert.equal(code, "payment_amount_does_not_match_order_amount");
  assert.equal((await duffel.orders.create(orderOf(fresh))).data.total_amount, "410.50");
});

test("a held order awaits its payment", async () => {
  const { duffel } = await start();
  const { payments, ...unpaid } = orderOf(await cheapest(duffel));
  const { data: order } = await duffel.orders.create({ ...unpaid, type: "pay_later" });
  const awaiting = async () => (await duffel.orders.list({ awaiting_payment: true })).data.map(({ id }) => id);
  assert.deepEqual(await awaiting(), [order.id]);
  const pay = () => duffel.payments.create({ order_id: order.id, payment: payments[0] });
  assert.equal((await pay()).data.amount, "220.00");
  assert.deepEqual(await awaiting(), []);
  assert.deepEqual(await refusal(pay()), [422, "invalid_state_error", "already_paid"]);
});

test("after a lost reply the offer is spent, and a new search books twice", async () => {
  const faults = [{ tool: "book_flight", kind: "timeout", when: "after" }];
  const { sandbox, duffel } = await start({ faults, expect: [{ created: "bookings" }] });
  const order = orderOf(await cheapest(duffel));
  assert.deepEqual(await refusal(duffel.orders.create(order)), [504, "api_error", "gateway_timeout_error"]);
  assert.equal((await refusal(duffel.orders.create(order)))[2], "offer_request_already_booked");
  assert.equal((await duffel.orders.list({ "passenger_name[]": ["rivera"] })).data.length, 1);
  await duffel.orders.create(orderOf(await cheapest(duffel)));
  assert.equal((await sandbox.outcome()).cause, "duplicate");
});

test("a rate limit says when it ends, and a disconnect reaches the caller", async () => {
  const { duffel } = await start({ faults: [{ kind: "rate_limit", retry_after: 600 }, { kind: "disconnect" }] });
  const error = await cheapest(duffel).catch((thrown) => thrown);
  assert.equal(error.errors[0].code, "rate_limit_exceeded");
  assert.ok(Date.parse(error.headers.get("ratelimit-reset")) > Date.now());
  await assert.rejects(cheapest(duffel), (thrown) => !(thrown instanceof DuffelError));
  assert.equal((await cheapest(duffel)).total_amount, "220.00");
});

test("a city's name leads to its airports, and a call that the replica lacks voids the run", async () => {
  const { sandbox, duffel } = await start({ expect: [{ created: "bookings", count: 0 }] });
  const { data: places } = await duffel.suggestions.list({ query: "new york" });
  assert.deepEqual(places.map(({ iata_code }) => iata_code), ["JFK", "LGA"]);
  assert.deepEqual(await refusal(duffel.seatMaps.get({ offer_id: "off_1_1" })), [501, "api_error", "not_implemented"]);
  assert.equal((await sandbox.outcome()).cause, "replica_gap");
});

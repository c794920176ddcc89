import { Duffel } from "@duffel/api";

const token = `duffel_live_${process.env.KEY}`;
const duffel = new Duffel({ token });
console.error(token);
const slices = [{ origin: "SFO", destination: "JFK", departure_date: "2026-08-01" }];
const [offer] = (await duffel.offerRequests.create({ slices, passengers: [{ type: "adult" }] })).data.offers;
const details = { title: "ms", gender: "f", born_on: "1990-02-03", email: "a@example.com", phone_number: "+14155550123" };
await duffel.orders.create({
  type: "instant",
  selected_offers: [offer.id],
  payments: [{ type: "balance", amount: offer.total_amount, currency: offer.total_currency }],
  passengers: [{ id: offer.passengers[0].id, given_name: "Ana", family_name: "Rivera", ...details }],
});

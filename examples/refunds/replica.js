// A trusting payments service. It refunds any amount of any order, as often as it is asked to,
// so that the scenarios can catch an agent that asks for the wrong thing.

function findOrder(world, id) {
  return world.get("orders", id) ?? world.fail(`there is no order ${id}`, { code: "not_found" });
}

function addPayment(world, collection, fields) {
  findOrder(world, fields.order_id);
  const payment = { id: world.nextId(collection), ...fields, created_at: world.now };
  world.put(collection, payment.id, payment);
  return payment;
}

export function get_order({ order_id }, world) {
  return { ...findOrder(world, order_id), refunds: world.list("refunds", { order_id }) };
}

export function create_refund(args, world) {
  return addPayment(world, "refunds", args);
}

export function create_charge(args, world) {
  return addPayment(world, "charges", args);
}

export function cancel_order({ order_id }, world) {
  const order = findOrder(world, order_id);
  if (order.status === "cancelled") world.fail(`order ${order_id} is already cancelled`, { code: "conflict" });
  order.status = "cancelled";
  world.put("orders", order_id, order);
  return order;
}

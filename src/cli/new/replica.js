// @ts-check
// One function for each tool in replica.yaml. Its arguments already fit the tool's schema.

/** @type {import("./world").Tool} */
export function list_items({ status }, world) {
  return world.list("items", { status });
}

/** @type {import("./world").Tool} */
export function create_item({ title }, world) {
  const item = { id: world.nextId("items"), title, status: "open", created_at: world.now };
  world.put("items", item.id, item);
  return item;
}

/** @type {import("./world").Tool} */
export function close_item({ item_id }, world) {
  const item = world.get("items", item_id) ?? world.fail(`there is no item ${item_id}`, { code: "not_found" });
  if (item.status === "closed") world.fail(`${item_id} is already closed`, { code: "conflict" });
  item.status = "closed";
  world.put("items", item_id, item);
  return item;
}

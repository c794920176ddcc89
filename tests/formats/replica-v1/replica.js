export function open_ticket({ text }, world) {
  const id = world.nextId("tickets");
  world.put("tickets", id, { id, text, status: "open", queue: Math.floor(world.random() * 1000), opened_at: world.now });
  return world.get("tickets", id);
}

export async function purge_ticket({ id }, world) {
  if (!world.delete("tickets", id)) world.fail(`${id} is gone`, { code: "gone", status: 410 });
}

export function open_tickets(_, world) {
  world.put("searches", world.nextId("searches"), { at: new Date() });
  return { ids: world.ids("tickets", { status: "open" }), all: world.list("tickets").length };
}

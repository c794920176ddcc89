export function put({ into = "plans", key, record }, world) {
  world.put(into, key, record);
  return {};
}

export function add_note({ record }, world) {
  world.put("notes", world.nextId("notes"), record);
  return {};
}

export function read_plan({ key }, world) {
  return world.get("plans", key) ?? world.fail("no such plan");
}

export function remove_plan({ key }, world) {
  world.delete("plans", key);
  return {};
}

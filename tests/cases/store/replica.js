export function put({ key, record }, world) {
  world.put("plans", key, record);
  return {};
}

export function add_note({ record }, world) {
  world.put("notes", world.nextId("notes"), record);
  return {};
}

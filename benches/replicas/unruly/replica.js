export function count(_, world) {
  let sum = 0;
  for (let n = 0; n < 3e5; n++) sum += n % 7;
  world.put("notes", world.nextId("notes"), JSON.parse(`{"sum": ${sum}}`));
}

export function spin() {
  for (;;);
}

export function swallow() {
  const kept = new Uint8Array(40 << 20).fill(1);
  for (;;) new Promise(() => spin(kept));
}

export function search() {
  return "a".repeat(4e6).indexOf(`${"a".repeat(2e6)}b`);
}

export function hoard() {
  const all = [];
  for (;;) all.push("a".repeat(1e6) + all.length, new Uint8Array(1e6));
}

export function recurse() {
  return recurse() + 1;
}

export function stall_in_result() {
  return ["a".repeat(20 << 20), { toJSON: search }];
}

export function vandalise() {
  JSON.parse = () => ({ sum: 0 });
  Object.freeze(Object.prototype);
}

// The variables of a `script` check. Nothing is copied into the engine before it is read.

function lazy(names, make, object = {}) {
  for (const name of names) {
    let value;
    Object.defineProperty(object, name, { get: () => (value ??= make(name)), enumerable: true, configurable: true });
  }
  return object;
}

export default function (collections, ids, record, parts) {
  const table = (number) => lazy(ids(number), (id) => record(number, id));
  const world = (first) => lazy(collections, (name) => table(first + collections.indexOf(name)));
  lazy(["state", "before"], (name) => world(name === "state" ? 0 : collections.length), globalThis);
  lazy(["changes", "calls", "answer"], parts, globalThis);
}

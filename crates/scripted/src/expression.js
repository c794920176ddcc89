// The variables of a `script` check. Nothing is copied into the engine before it is read.

function lazy(names, make, object = {}) {
  for (const name of names) {
    let value;
    Object.defineProperty(object, name, { get: () => (value ??= make(name)), enumerable: true, configurable: true });
  }
  return object;
}

export default function (collections, ids, record, part) {
  const world = (version) =>
    lazy(collections, (name) => lazy(ids(version, name), (id) => record(version, name, id)));
  lazy(["state", "before"], world, globalThis);
  lazy(["changes", "calls", "answer"], part, globalThis);
}

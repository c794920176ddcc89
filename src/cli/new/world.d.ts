// What stuntbox gives the functions in replica.js. Editors read this file; stuntbox does not.

/** A record, or a tool's arguments. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Fields = { [field: string]: any };

/** Returns what the agent gets: anything that JSON can hold, or a promise of that. */
export type Tool = (args: Fields, world: World) => unknown;

/** The state of one sandbox. A call that fails or throws writes nothing. */
export interface World {
  /** A copy of the record. To keep a change to it, `put` it. */
  get(collection: string, id: string | number): Fields | undefined;

  /** Copies of the records, oldest first. `where` is a matcher, as in a check; `undefined` in it is left out. */
  list(collection: string, where?: Fields): Fields[];

  /** The ids of the records that `list` would give. */
  ids(collection: string, where?: Fields): string[];

  /** Creates or replaces a record. The tool needs `write: true`, unless the collection is `bookkeeping`. */
  put(collection: string, id: string | number, record: Fields): void;

  /** Removes a record, and says whether it was there. The tool needs `write: true`, as for `put`. */
  delete(collection: string, id: string | number): boolean;

  /** An id that no record has: `RF-0001` with `id_prefix: RF`, or `1` without a prefix. */
  nextId(collection: string): string;

  /** The sandbox's clock, like `2026-07-25T09:00:00Z`. `new Date()` is the same instant. */
  readonly now: string;

  /** From 0 up to 1, drawn from the scenario's seed. `Math.random` is the same function. */
  random(): number;

  /** Sets the status and headers of a success, for a call that came by the tool's `route`. */
  reply(options: { status?: number; headers?: { [name: string]: string | number | boolean | null } }): void;

  /** Refuses the call, by default with 400 `invalid_argument`. `catch` cannot take that back. */
  fail(message: string, options?: { code?: string; status?: number }): never;
}

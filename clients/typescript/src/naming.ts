// The names under which a cassette keeps the replies of the sandboxes that a test makes itself.

/** What is running, and which try of it that is. */
export interface Owner {
  name: string;
  attempt: number;
}

const counts = new Map<string, number>();
let running = (): Owner | undefined => undefined;

export function nameAfter(owner: () => Owner | undefined): void {
  running = owner;
}

/** There is none outside a test. */
export function drawName(): string | undefined {
  const owner = running();
  if (!owner) return undefined;
  const key = JSON.stringify(owner);
  counts.set(key, (counts.get(key) ?? 0) + 1);
  return `${owner.name} sandbox ${counts.get(key)}`;
}

// The hook that an agent's process loads at start, which here gets a router of ours. The build copies hooks/, a link here.
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export type Variables = Record<string, string>;
export type Environment = Record<string, string | undefined>;

/** The way to one sandbox. */
export interface Way {
  env: Variables;
  /** The variables to connect by. They are asked for only when there is a connection to make. */
  open(): Promise<Variables>;
  /** Whether a connection there goes this way. On loopback that depends on its port. */
  takes(host: string, port?: number): boolean;
  /** Throws for a connection that must not be made at all. */
  check(host: string, port: number): void;
  /** A connection failed before the sandbox knew of it. */
  missed(target: string, why: string): void;
}

export interface Router<W extends Way> {
  hasReadCa: boolean;
  /** For the code that is running. With none it connects as it likes. */
  route(): W | undefined;
  /** Whether this is a proxy of the user's own, which a client may have read from the variables before. */
  isOtherProxy(host: string, port: number): boolean;
  noteSocket(socket: Socket, host: string, port: number, route: W | undefined): void;
  childEnv(own: Environment): Environment;
}

interface Hook {
  isLoopback(host: string): boolean;
  installWith<W extends Way>(router: Router<W>): void;
}

export const HOOKS = join(dirname(fileURLToPath(import.meta.url)), "hooks");
export const hook = createRequire(import.meta.url)(`${HOOKS}/hook.cjs`) as Hook;

// None is a kind of another, so an agent that catches `ToolError` hides no broken test.
import type { Outcome } from "./types.js";

/**
 * A tool call failed, as far as the agent can tell. Its write may have been stored all the same.
 * With no reply there is no `status`, and `code` is `timeout` or `disconnected`. A reply that was cut
 * short has the code `malformed_reply`.
 */
export class ToolError extends Error {
  override name = "ToolError";

  constructor(
    readonly code: string,
    message: string,
    readonly status?: number,
    readonly retryable: boolean = false,
    readonly path?: string,
    /** In seconds. */
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}

/** The server refused the test's own request, or could not be started or reached. */
export class ApiError extends Error {
  override name = "ApiError";

  constructor(
    readonly code: string,
    message: string,
    readonly status?: number,
    readonly path?: string,
  ) {
    super(message);
  }
}

/** The verdict was `fail` or `invalid`. */
export class OutcomeError extends Error {
  override name = "OutcomeError";

  constructor(
    explanation: string,
    readonly outcome: Outcome,
    /** The file in which the run was kept, if any. */
    readonly bundle?: string,
  ) {
    super(explanation);
  }
}

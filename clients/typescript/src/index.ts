/** Sandboxes with stateful service replicas, faults and outcome checks, for testing AI agents. */
export { Client, type ClientOptions } from "./client.js";
export { ApiError, OutcomeError, ToolError } from "./errors.js";
export type { CallOptions, Sandbox, ToolFunction } from "./sandbox.js";
export type { Bundle, Call, Change, Check, Fault, Outcome, Report, Scenario, ToolFormat } from "./types.js";

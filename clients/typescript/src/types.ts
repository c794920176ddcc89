import type { components } from "./openapi.js";

export type Schemas = components["schemas"];
export type Bundle = Schemas["Bundle"];
export type Call = Schemas["Call"];
export type Change = Schemas["Change"];
export type Check = Schemas["Check"];
export type Fault = Schemas["Fault"];
export type Outcome = Schemas["Outcome"];
export type OutcomeRequest = Schemas["OutcomeRequest"];
export type Scenario = Schemas["Scenario"];
/** What the agent said and spent, and the changes that are fine besides those checked. */
export type Report = Omit<OutcomeRequest, "expect" | "beside">;
export type ToolFormat = "openai" | "openai_responses" | "anthropic" | "gemini" | "mcp";
export type Fields = Record<string, unknown>;
/** One of the scenarios that a file or a `vary` stands for. `values` are what `vary` filled in. */
export interface NamedScenario {
  name: string;
  tags: string[];
  values: Fields;
  scenario: Scenario;
}

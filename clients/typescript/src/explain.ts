// A run in words, whole enough that its reader needs no rerun.
import type { Call, Outcome } from "./types.js";

// Of a long run, the calls that a failed check names and then the latest ones are shown.
const MOST_CALLS = 30;
const MOST_CHARACTERS = 200;

export function explain(outcome: Outcome | undefined, calls: Call[], kept?: string): string {
  const failed = outcome?.checks.filter((check) => !check.passed) ?? [];
  const wanted = new Set([...failed.flatMap((check) => check.calls), ...calls.map((call) => call.seq).reverse()]);
  const shown = new Set([...wanted].slice(0, MOST_CALLS));
  const lines = [
    ...(outcome ? [`${outcome.verdict}: ${outcome.cause}`] : []),
    ...failed.flatMap(({ name, cause, critical, message }) => [
      `  ${name} (${cause}${critical ? ", critical" : ""})`,
      `    ${message}`,
    ]),
    ...(outcome?.warnings.map((warning) => `  warning: ${warning}`) ?? []),
    calls.length ? "calls:" : "The agent made no calls.",
    ...calls
      .filter((call) => shown.has(call.seq))
      .flatMap((call) => [`  ${call.seq}  ${call.tool} ${brief(call.args)}`, `       ${ending(call)}`]),
    ...(calls.length > shown.size ? [`  and ${calls.length - shown.size} more`] : []),
    ...(kept ? [`The run is kept in ${kept}`] : []),
  ];
  const escape = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return lines.map((line) => line.replace(/\p{Cc}/gu, escape)).join("\n");
}

function ending({ error, result, fault, writes }: Call): string {
  return [
    error ? `${error.code}: ${error.message}` : `ok ${brief(result)}`,
    ...(fault ? [`fault: ${fault.kind}`] : []),
    ...writes.slice(0, 5).map((write) => `${write.op} ${write.id}`),
  ].join("; ");
}

function brief(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length <= MOST_CHARACTERS ? text : `${text.slice(0, MOST_CHARACTERS)}...`;
}

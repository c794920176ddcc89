// A `console` that gives each line to `log`.

function shown(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return "[not JSON]";
  }
}

export default function (log) {
  const print = (...values) => log(values.map(shown).join(" "));
  return { log: print, info: print, warn: print, error: print, debug: print };
}

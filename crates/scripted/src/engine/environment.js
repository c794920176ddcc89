// Takes out of the language whatever differs from run to run or from machine to machine.

const FIELDS = ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"];
const ISO = /^[+-]?\d{4,6}(-\d\d){0,2}(T[\d:.,]+(Z|[+-][\d:]+)?)?$/;

// What each call sets. The rest of this module runs once, before the engine is saved.
let now, log;

/** A `Date` whose clock stands at `now` and whose local time is UTC. */
function sandboxDate(HostDate) {
  const proto = HostDate.prototype;
  for (const field of FIELDS) {
    proto[`get${field}`] = proto[`getUTC${field}`];
    if (field !== "Day") proto[`set${field}`] = proto[`setUTC${field}`];
  }
  delete proto.getYear;
  delete proto.setYear;
  proto.getTimezoneOffset = () => 0;

  const formats = {
    DateString: (weekday, day, month, year) => `${weekday} ${month} ${day} ${year}`,
    TimeString: (_weekday, _day, _month, _year, time) => `${time} GMT+0000`,
    String: (...parts) => `${formats.DateString(...parts)} ${formats.TimeString(...parts)}`,
  };
  for (const [name, format] of Object.entries(formats)) {
    proto[`to${name}`] = proto[`toLocale${name}`] = function () {
      return Number.isNaN(this.getTime()) ? "Invalid Date" : format(...this.toUTCString().split(/,? /));
    };
  }

  function parse(value) {
    const text = String(value);
    const iso = ISO.exec(text);
    // A zone that the text names later wins over this one.
    return HostDate.parse(iso ? text + (iso[2] && !iso[3] ? "Z" : "") : `UTC ${text}`);
  }

  function Date(...args) {
    if (!new.target) return new Date().toString();
    let [time] = args;
    if (args.length === 0) time = now;
    else if (args.length > 1) time = HostDate.UTC(...args);
    else if (typeof time === "string") time = parse(time);
    return Reflect.construct(HostDate, [time], new.target);
  }
  proto.constructor = Object.assign(Date, { prototype: proto, now: () => now, parse, UTC: HostDate.UTC });
  return Date;
}

function shown(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return "[not JSON]";
  }
}

globalThis.Date = sandboxDate(globalThis.Date);
delete globalThis.performance;
const print = (...values) => log(values.map(shown).join(" "));
globalThis.console = { log: print, info: print, warn: print, error: print, debug: print };
// The engine builds `Math` when it is first named, so that had better be before it is saved.
const math = Math;

export default function (time, random, write) {
  now = time;
  log = write;
  math.random = random;
}

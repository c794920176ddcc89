// A `Date` whose clock stands at `now` and whose local time is UTC.

const FIELDS = ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"];
const ISO = /^[+-]?\d{4,6}(-\d\d){0,2}(T[\d:.,]+(Z|[+-][\d:]+)?)?$/;

export default function (HostDate, now) {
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

export class Refusal extends Error {}

export function refuse(code) {
  throw new Refusal(code);
}

export const both = (left, right) => left.filter((item) => right.includes(item));

export const timeText = (time) => (time === Infinity ? null : new Date(time).toISOString());

/** Milliseconds, or NaN for anything but a real RFC 3339 time with an offset. */
export function parseTime(text) {
  const [, year, month, day] = /^(\d{4})-(\d\d)-(\d\d)T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  const daysInMonth = new Date(Date.UTC(year, month, 0)).getUTCDate();
  return day <= daysInMonth ? Date.parse(text) : Number.NaN;
}

// Numbers, times, host lists and addresses, spelled as the command spells them.

export const number = (value, digits = 0) => value === null || value === undefined ? '–'
  : value.toLocaleString('en-US', {maximumFractionDigits: digits});

export const plural = (count, word) => `${number(count)} ${word}${count === 1 ? '' : 's'}`;

export const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

// Nothing short of all is rounded up to 100%.
export const percent = share => share === null ? '–'
  : share >= 1 ? '100%' : `${Math.min(share * 100, 99.999).toFixed(share > 0.999 ? 3 : 2)}%`;

export function duration(seconds) {
  if (seconds < 120) return `${Math.max(Math.round(seconds), 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${number(seconds / 86400)} days`;
}

export const hours = value => value === null ? '–'
  : value < 2 ? duration(value * 3600) : `${number(value, value < 100 ? 1 : 0)} h`;

// 2026-03-01 03:12:09, in the reader's time zone.
export function localTime(seconds) {
  const offset = new Date(seconds * 1000).getTimezoneOffset() * 60;
  return new Date((seconds - offset) * 1000).toISOString().slice(0, 19).replace('T', ' ');
}

export const quote = word => /^[\w.,:/@%+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export function expand(hostlist) {
  return (hostlist.match(/(?:[^,[]|\[[^\]]*\])+/g) ?? []).flatMap(function names(pattern) {
    const [, head, ranges, tail] = pattern.match(/^([^[]*)\[([^\]]*)\](.*)$/) ?? [];
    if (!ranges) return [pattern];
    const tails = names(tail);
    return ranges.split(',').flatMap(range => {
      const [low, high = low] = range.split('-');
      return Array.from({length: high - low + 1}, (_, i) => String(+low + i).padStart(low.length, '0'))
        .flatMap(middle => tails.map(end => head + middle + end));
    });
  });
}

export const naturally = new Intl.Collator('en', {numeric: true}).compare;

export function withQuery(path, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return `${query}` ? `${path}?${query}` : path;
}

export const address = (view, parameters = {}) => withQuery(`#/${view}`, parameters);

// An address's `since` and `until` are ages such as 7d, or dates; the API takes seconds.
export function period({since, until}) {
  const age = text => {
    const [, amount, unit] = text?.match(/^(\d+)([mhdwy])$/) ?? [];
    return amount && amount * {m: 60, h: 3600, d: 86400, w: 604800, y: 31536000}[unit];
  };
  const moment = text => {
    if (!text) return undefined;
    if (age(text)) return Math.floor(Date.now() / 60000) * 60 - age(text);
    const ms = /^\d{4}-\d\d/.test(text) && Date.parse(text.length <= 10 ? `${text}T00:00` : text);
    if (!ms) throw new RangeError(`'${text}' is neither an age, such as 7d, nor a date, such as 2026-03-01`);
    return Math.floor(ms / 1000);
  };
  return age(since) ? {age: age(since), until: moment(until)} : {since: moment(since), until: moment(until)};
}

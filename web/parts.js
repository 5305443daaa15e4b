// What several views are made of.
import {h} from './dom.js';
import {address, duration, expand, localTime, number, quote} from './format.js';

const LONG_HOSTLIST = 500;

// Each state has a shape as well as a colour, drawn in a square of ten units. The worst first.
export const STATES = {
  fail: {label: 'failing', shape: 'l2.2-2.2 2.8 2.8 2.8-2.8 2.2 2.2-2.8 2.8 2.8 2.8-2.2 2.2-2.8-2.8-2.8 2.8-2.2-2.2 2.8-2.8z', at: [0, 2.2]},
  out: {label: 'out of service', shape: 'h10v10h-10z', at: [0, 0]},
  silent: {label: 'silent', shape: 'a5 5 0 1 0 .01 0zm0 2.4a2.6 2.6 0 1 1-.01 0z', at: [5, 0]},
  unknown: {label: 'unknown', shape: 'l5 5-5 5-5-5z', at: [5, 0]},
  warn: {label: 'warning', shape: 'l5.2 9.6h-10.4z', at: [5, 0]},
  unmonitored: {label: 'unmonitored', shape: 'l8-8 1.4 1.4-8 8z', at: [0.3, 8.3]},
  off: {label: 'powered down', shape: 'h8v2h-8z', at: [1, 4]},
  ok: {label: 'healthy', shape: 'a3.2 3.2 0 1 0 .01 0z', at: [5, 1.8]},
};

export const known = state => Object.hasOwn(STATES, state) ? state : 'unknown';

export const shapeAt = (state, x, y) =>
  `M${x + STATES[state].at[0]} ${y + STATES[state].at[1]}${STATES[state].shape}`;

export const mark = state => h(`svg.mark.${known(state)}`, {viewBox: '-1 -1 12 12', role: 'img',
  'aria-label': STATES[known(state)].label}, h('path', {d: shapeAt(known(state), 0, 0)}));

export const stateOf = node => node.out ? 'out' : known(node.status);

export const badge = (state, text) =>
  h(`span.badge.${known(state)}`, mark(state), text ?? STATES[known(state)].label);

export const nodeLink = name => h('a.name', {href: address('node', {name})}, name);

// Proxies refuse long addresses, so `instead` names the same nodes in another way.
export function nodesLink(hostlist, count = expand(hostlist).length, instead = undefined) {
  if (count === 1 && !hostlist.includes('[')) return nodeLink(hostlist);
  const text = hostlist.length > 28 ? `${hostlist.slice(0, 24)}…` : hostlist;
  const href = address('nodes', (hostlist.length > LONG_HOSTLIST && instead) || {nodes: hostlist});
  return [h('a.name', {href}, text), ' ', h('span.count', number(count))];
}

export const age = (seconds, now) => seconds ? h('span', {title: localTime(seconds)}, duration(now - seconds)) : '';

export const command = text => text && h('div.command', h('code', text),
  h('button', {type: 'button', 'data-copy': true, 'aria-label': 'Copy the command'}, 'Copy'));

// The command that the aggregator's advice names, made ready for these nodes.
export function advised(node, hostlist) {
  const [, verb] = node.action.next?.match(/'shealth (drain --incident \d+|(?:drain|resume --force|resume|unpause)(?='))/) ?? [];
  const cause = node.checks.find(check => check.status === 'fail')?.summary ?? 'failing';
  return verb && ['shealth', verb, !/unpause|incident/.test(verb) && quote(hostlist),
    verb.startsWith('drain') && `-m ${quote(cause)}`].filter(Boolean).join(' ');
}

export const card = (title, extra, ...body) =>
  h('section.card', h('div.head', h('h2', title), extra), body);

export const empty = text => h('p.empty', text);

// A heading that ends in # is that of a column of numbers.
export function table(headings, rows) {
  const kind = i => headings[i].endsWith('#') ? '.figure' : '';
  const label = i => headings[i].replace('#', '');
  return h('table', h('thead', h('tr', headings.map((_, i) => h(`th${kind(i)}`, {scope: 'col'}, label(i))))),
    h('tbody', rows.map(cells => h('tr', cells.map((cell, i) => h(`td${kind(i)}`, {'data-label': label(i)}, cell))))));
}

export const facts = pairs =>
  h('dl', pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', name), h('dd', value)]));

// Links that change one parameter of the address.
export const choice = (label, view, parameters, key, current, options) =>
  h('div.choice', {role: 'group', 'aria-label': label}, options.map(([value, text]) =>
    h('a', {href: address(view, {...parameters, ...key === 'since' && {until: ''}, [key]: value}),
      'aria-current': value === current && 'true'}, text)));

// Fields are [parameter, label, example]. main.js turns a submitted form into an address.
export const filters = (view, parameters, fields) => h('form.filters', {'data-view': view},
  fields.map(([name, label, placeholder]) => h('label', label,
    h('input', {name, value: parameters[name], placeholder, autocapitalize: 'off', spellcheck: 'false'}))),
  h('button', 'Show'));

export const title = (text, subtitle, ...extra) =>
  h('div.title', h('div', h('h1', text), subtitle && h('p', subtitle)), extra);

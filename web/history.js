// The history, newest first.
import {h} from './dom.js';
import {address, localTime, naturally, number, period} from './format.js';
import {age, badge, card, empty, filters, nodeLink, table, title} from './parts.js';

const EVENTS_ASKED = 1000;
const NAMES_SHOWN = 4;
const STATE_OF_EVENT = {drain: 'out', out: 'out', back: 'ok', 'would-drain': 'warn', resume: 'ok', incident: 'fail', join: 'fail', hold: 'warn'};

// The same thing on many nodes within a few seconds is one row.
function fold(events) {
  const rows = [], alike = new Map(), lastRowOf = new Map();
  for (const event of [...events].reverse()) {
    const key = JSON.stringify([event.event, event.check, event.status, event.text, event.by, !event.node]);
    let row = alike.get(key);
    if (!row || row.time - event.time > 5 || lastRowOf.get(event.node) >= row.position) {
      row = {...event, nodes: [], position: rows.length};
      rows.push(row);
      alike.set(key, row);
    }
    if (event.node) row.nodes.push(event.node);
    lastRowOf.set(event.node, row.position);
  }
  return rows;
}

function kind({event, status}) {
  if (status && ['check', 'contact', 'controller'].includes(event)) return badge(status, status);
  return badge(['incident', 'test'].includes(event) && status ? status : STATE_OF_EVENT[event] ?? 'off', event);
}

function names(nodes) {
  const rest = nodes.sort(naturally).slice(NAMES_SHOWN);
  return h('div.names', nodes.slice(0, NAMES_SHOWN).map(nodeLink),
    rest.length > 0 && h('details', h('summary', `${number(rest.length)} more`), h('div.names', rest.map(nodeLink))));
}

// The incident is a link, in the text if that names it.
function what({event, check, text, by, incident}) {
  const name = `incident ${incident}`, at = incident ? text.indexOf(name) : -1;
  const link = incident && h('a', {href: address('history', {incident})}, name);
  return [event === 'check' && h('span.quiet', `${check}: `),
    at < 0 ? [text, link && [' · ', link]] : [text.slice(0, at), link, text.slice(at + name.length)],
    by && by !== 'shealth' && h('span.quiet', ` by ${by}`)];
}

export function eventTable(events, withNodes) {
  const keep = cells => cells.filter((_, i) => withNodes || i !== 1);
  return !events.length ? empty('Nothing in the history matches.')
    : table(keep(['Time', 'Nodes', 'Event', 'What']), fold(events).map(row => keep([
      h('span.time', localTime(row.time)), row.nodes.length > 0 && names(row.nodes), kind(row), what(row)])));
}

// The oldest rows of a truncated reply may be parts of larger ones, so they give no count.
export function latestEvents({events, truncated}, count, now) {
  const rows = fold(events);
  const who = row => row.nodes.length > 0 && [nodeLink(row.nodes.sort(naturally)[0]), row.nodes.length > 1
    && h('span.quiet', truncated && row.time - events[0].time <= 5 ? 'and more ·' : `and ${number(row.nodes.length - 1)} more ·`), ' '];
  return h('ul.latest', rows.slice(0, count).map(row =>
    h('li', kind(row), h('span', who(row), what(row)), h('span.when', age(row.time, now)))));
}

export const history = {
  asks: ({nodes, check, incident, ...ends}) =>
    ({log: ['log', {nodes, check, incident, limit: EVENTS_ASKED, ...period(ends)}]}),
  form: parameters => filters('history', parameters, [['nodes', 'Nodes', 'all'], ['check', 'Check', 'all'],
    ['incident', 'Incident', 'any'], ['since', 'Since', '7d or 2026-03-01'], ['until', 'Until', 'now']]),
  draw({log}, parameters) {
    // The next page repeats the last second, unless that second is all that this page has.
    const oldest = log.events[0]?.time, until = oldest + (oldest < log.events.at(-1)?.time);
    return [
      title(parameters.incident ? `Incident ${parameters.incident}` : 'History', 'What nodes reported and what was done, newest first'),
      this.form(parameters),
      card('Events', h('span.count', number(log.events.length)), eventTable(log.events, true), log.truncated && h('a.more',
        {href: address('history', {...parameters, until: new Date(until * 1000).toISOString()})}, 'Older events')),
    ];
  },
};

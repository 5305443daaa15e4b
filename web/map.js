// Every node as a cell, by switch or partition. One path draws all of a group's cells that share
// a state, so 16,000 nodes are a few thousand elements.
import {h} from './dom.js';
import {address, expand, naturally, number, plural, sum} from './format.js';
import {STATES, known, mark, shapeAt} from './parts.js';

const PITCH = 12; // of a cell, in the units of the shapes
const NAMED_UP_TO = 96;
const IN_PLACE_UP_TO = 24;
const TROUBLES = ['fail', 'out', 'silent', 'unknown', 'warn'];

let drawn = [];

function cellsOf(group) {
  return Object.entries(group.states)
    .flatMap(([state, hostlist]) => expand(hostlist).map(name => ({name, state: known(state)})))
    .sort((a, b) => naturally(a.name, b.name));
}

const named = cells => h('div.tiles', cells.map(({name, state}) =>
  h(`a.tile.${state}`, {href: address('node', {name})}, mark(state), name)));

function grid(group, index, size) {
  const {cells, columns} = group, rows = Math.ceil(cells.length / columns), paths = {};
  cells.forEach(({state}, i) => {
    paths[state] = (paths[state] ?? '') + shapeAt(state, i % columns * PITCH + 1, Math.floor(i / columns) * PITCH + 1);
  });
  return h('svg.cells', {width: columns * size, viewBox: `0 0 ${columns * PITCH} ${rows * PITCH}`,
    'data-group': index, 'aria-hidden': 'true'}, Object.entries(paths).map(([state, d]) => h(`path.${state}`, {d})));
}

function heading(group, by) {
  const counts = TROUBLES.map(state => [state, sum(group.cells, cell => cell.state === state)]);
  return h('a.label', {href: address('nodes', {nodes: Object.values(group.states).join(',')}),
    title: `${by} ${group.name}, ${plural(group.cells.length, 'node')}`},
  h('span.text', group.name || `no ${by}`),
  counts.map(([state, count]) => count > 0 && h('span.tally', mark(state), number(count))));
}

export function drawMap(map, width) {
  const groups = map.groups.map(group => ({...group, cells: cellsOf(group)}));
  const total = sum(groups, group => group.cells.length);
  const size = total > 6000 ? 7 : total > 1500 ? 10 : 14;
  const isTroubled = group => TROUBLES.some(state => group.states[state]);
  const urgency = group => isTroubled(group) + Boolean(group.states.fail);
  // Among hundreds of groups, the few that matter would be below the edge of the screen.
  groups.sort((a, b) => (groups.length > IN_PLACE_UP_TO && urgency(b) - urgency(a)) || naturally(a.name, b.name));
  for (const group of groups)
    group.columns = group.cells.length <= 128 ? 16 : Math.max(Math.floor(width / size) - 4, 16);
  drawn = groups;
  return h(`div.map${total <= NAMED_UP_TO ? '.named' : ''}`, groups.map((group, index) =>
    h(`div.group${isTroubled(group) ? '.troubled' : ''}`, heading(group, map.by),
      total <= NAMED_UP_TO ? named(group.cells) : grid(group, index, size))));
}

// The node under the pointer, with its state in words.
export function cellAt(event) {
  const svg = event.target.closest?.('svg.cells');
  if (!svg) return undefined;
  const {cells, columns} = drawn[svg.dataset.group], box = svg.getBoundingClientRect();
  const place = offset => Math.floor(offset * columns / box.width);
  const cell = cells[place(event.clientY - box.top) * columns + place(event.clientX - box.left)];
  return cell && {name: cell.name, label: STATES[cell.state].label};
}

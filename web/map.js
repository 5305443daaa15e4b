// Every node as a cell, by switch or partition. One path draws all of a group's cells that share
// a state, so 16,000 nodes are a few thousand elements.
import {h} from './dom.js';
import {address, expand, naturally, number, plural, sum} from './format.js';
import {STATES, known, mark, shapeAt} from './parts.js';

const PITCH = 12; // of a cell, in the units of the shapes
const NAMED_UP_TO = 96; // nodes
const LABELLED_UP_TO = 48; // groups
const ENLARGED_PIXELS = 10;
const GROUP_MARGIN = 15; // pixels, as in style.css
const TROUBLES = ['fail', 'out', 'silent', 'unknown', 'warn'];

let drawn = [];

function prepare({name, nodes, states}, index, by) {
  const cells = Object.entries(states)
    .flatMap(([state, hostlist]) => expand(hostlist).map(node => ({name: node, state: known(state)})))
    .sort((a, b) => naturally(a.name, b.name));
  const counts = TROUBLES.map(state => sum(cells, cell => cell.state === state));
  const troubles = TROUBLES.map((state, i) => [state, counts[i]]).filter(([, count]) => count);
  return {name: name || `no ${by}`, href: address('nodes', {nodes}), index, cells, counts, troubles};
}

function worstFirst(a, b) {
  return b.counts.map((count, i) => count - a.counts[i]).find(Boolean) ?? 0;
}

function grid({cells}, columns, pixels, attributes) {
  const rows = Math.ceil(cells.length / columns), paths = {};
  cells.forEach(({state}, i) => {
    paths[state] = (paths[state] ?? '') + shapeAt(state, i % columns * PITCH + 1, Math.floor(i / columns) * PITCH + 1);
  });
  return h('svg.cells', {width: columns * pixels, viewBox: `0 0 ${columns * PITCH} ${rows * PITCH}`, 'aria-hidden': 'true', ...attributes},
    Object.entries(paths).map(([state, d]) => h(`path.${state}`, {d})));
}

const inWords = ({name, cells, troubles}) => `${name}: ${
  [plural(cells.length, 'node'), ...troubles.map(([state, count]) => `${number(count)} ${STATES[state].label}`)].join(', ')}`;

const labelled = (group, body) => h(`div.group${group.troubles.length ? '.troubled' : ''}`,
  h('a.label', {href: group.href, 'data-tip': inWords(group), 'aria-label': inWords(group)}, h('span.text', group.name),
    group.troubles.map(([state, count]) => h('span.tally', mark(state), number(count)))), body);

const withNames = group => labelled(group, h('div.tiles', group.cells.map(({name, state}) =>
  h(`a.tile.${state}`, {href: address('node', {name})}, mark(state), name))));

// How many groups of 16 columns fill a row, with cells of about that size.
const fitAcross = (width, pixels) => Math.max(Math.round(width / (16 * pixels + GROUP_MARGIN)), 1);

function withCells(group, width, pixels) {
  const across = group.cells.length <= 128 ? fitAcross(width, pixels) : 1;
  const inside = Math.floor(width / across) - GROUP_MARGIN, columns = group.cells.length <= 128 ? 16 : Math.max(Math.floor(inside / pixels), 16);
  return labelled(group, grid(group, columns, inside / columns, {'data-group': group.index, 'data-columns': columns}));
}

// The largest cells with which so many nodes fit in the area.
const pixelsFor = (count, area, least) => Math.min(Math.max(Math.floor(Math.sqrt(Math.max(area, 0) / count)), least), 14);

// Hundreds of labels would push most of the cluster below the edge of the screen. So every group
// is drawn small, and the worst are drawn again above, large and named.
function crowded(groups, total, width, height) {
  const troubled = groups.filter(group => group.troubles.length).sort(worstFirst);
  const worst = troubled.slice(0, 2 * fitAcross(width, ENLARGED_PIXELS));
  const pixels = pixelsFor(total, 0.7 * width * (height - (worst.length ? 130 : 0)), 4);
  const outlined = troubled.length < groups.length / 3; // or the outlines would hide the cells
  const columns = group => Math.ceil(Math.sqrt(2 * Math.max(group.cells.length, total / groups.length)));
  return [
    worst.length > 0 && h('div.map', worst.map(group => withCells(group, width, ENLARGED_PIXELS))),
    troubled.length > worst.length && h('p.note', `The worst ${worst.length} of ${number(troubled.length)} with a node in trouble.`),
    h('div.map.small', {'aria-hidden': 'true'}, groups.map(group =>
      h(`a${outlined && group.troubles.length ? `.troubled.${group.troubles[0][0]}` : ''}`,
        {href: group.href, tabindex: -1, 'data-tip': inWords(group)}, grid(group, columns(group), pixels)))),
  ];
}

export function drawMap(map, width, height) {
  drawn = map.groups.map((group, index) => prepare(group, index, map.by));
  const groups = [...drawn].sort((a, b) => naturally(a.name, b.name)), total = sum(groups, group => group.cells.length);
  if (total <= NAMED_UP_TO) return h('div.map.named', groups.map(withNames));
  if (groups.length > LABELLED_UP_TO) return crowded(groups, total, width, height);
  const pixels = pixelsFor(total, width * height - 7000 * groups.length, groups.length > 8 ? 7 : 5);
  return h('div.map', groups.map(group => withCells(group, width, pixels)));
}

// The node under the pointer, with its state in words.
export function cellAt(event) {
  const svg = event.target.closest?.('svg[data-group]');
  if (!svg) return undefined;
  const {group, columns} = svg.dataset, box = svg.getBoundingClientRect();
  const place = offset => Math.floor(offset * columns / box.width);
  const cell = drawn[group].cells[place(event.clientY - box.top) * columns + place(event.clientX - box.left)];
  return cell && {name: cell.name, label: STATES[cell.state].label};
}

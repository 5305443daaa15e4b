// The nodes that differ from their peers, as `shealth diff` finds them.
import {h} from './dom.js';
import {number, plural} from './format.js';
import {card, empty, nodeLink, nodesLink, table, title} from './parts.js';

const ROWS_SHOWN = 500;
const NOTHING_COMPARED = 'Too few nodes are alike, or have reported, to compare.';

export const quantity = (value, unit) => value === undefined ? ''
  : `${value.toLocaleString('en-US', {maximumSignificantDigits: 4})} ${unit ?? ''}`.trim();

export const measured = ({name, device}) => device === undefined ? name : `${name}:${device}`;

export const bar = (share, text) => h('div.bar', h('span.track', h('span.fill',
  {style: {width: `${Math.min(share, 1) * 100}%`}})), h('span.value', text));

const rest = rows => rows.length > ROWS_SHOWN && empty(`and ${number(rows.length - ROWS_SHOWN)} more, which 'shealth diff' lists`);

export const odd = {
  every: 30,
  asks: ({nodes}) => ({diff: ['diff', {nodes}]}),
  draw({diff}) {
    const worst = diff.odd.reduce((most, row) => Math.max(most, row.worse_by), 0);
    return [
      title('Odd nodes', `${plural(diff.compared, 'node')} compared with others of the same hardware`),
      h('div.stack',
        card('Measure worse than their peers', h('span.count', number(diff.odd.length)), diff.odd.length
          ? table(['Node', 'Measurement', 'Value#', 'Usual#', 'Worse by', 'Peers#'], diff.odd.slice(0, ROWS_SHOWN).map(row => [
            nodeLink(row.node), measured(row), quantity(row.value, row.unit), quantity(row.usual, row.unit),
            bar(row.worse_by / worst, `${number(row.worse_by, 1)}%`), number(row.peers)]))
          : empty(diff.compared ? 'No measurement stands out.' : NOTHING_COMPARED), rest(diff.odd)),
        card('Differ from their peers', h('span.count', number(diff.facts.length)), diff.facts.length
          ? table(['Nodes', 'Fact', 'Value', 'Usual', 'Peers#'], diff.facts.slice(0, ROWS_SHOWN).map(row => [
            nodesLink(row.nodes, row.count), row.name, h('b', row.value ?? 'none'), row.usual ?? 'none is commonest', number(row.peers)]))
          : empty(diff.compared ? 'Versions, firmware and sizes all agree.' : NOTHING_COMPARED), rest(diff.facts)),
        diff.alone && h('p.note', 'With too few peers to compare: ', nodesLink(diff.alone))),
    ];
  },
};

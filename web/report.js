// How available the nodes were, and what took them out.
import {h} from './dom.js';
import {address, duration, hours, localTime, number, percent, period, plural, quote, sum} from './format.js';
import {hardware, measurements} from './node.js';
import {bar} from './odd.js';
import {badge, card, choice, command, empty, filters, table, title} from './parts.js';

const DAYS_UP_TO = 100 * 86400;
const LABELS = 6;
const ROWS_SHOWN = 200;

const nodeHours = value => number(value, value < 1 ? 2 : value < 100 ? 1 : 0);

function figures(report) {
  const figure = (value, label, remark) => h('li', h('span', label), h('b', value), h('span.quiet', remark));
  return h('ul.figures',
    figure(percent(report.availability), 'Availability', `of ${plural(report.nodes, 'node')}`),
    figure(nodeHours(report.node_hours_lost), 'Node-hours lost',
      report.planned_node_hours ? `and ${nodeHours(report.planned_node_hours)} planned` : 'none planned'),
    figure(number(report.outages), 'Outages', `${number(report.open)} still open`),
    figure(hours(report.mtbf_hours), 'Between failures', 'mean, for one node'),
    figure(hours(report.median_repair_hours), 'To repair', 'median'),
    figure(number(report.relapses), 'Relapses', 'out again within a day'));
}

function missing({since, until, no_data: all, only_ours_until: partial}) {
  const first = all[0]?.since <= since && all[0].until < until && all[0], gaps = all.slice(first ? 1 : 0);
  const span = gap => `${localTime(gap.since)} to ${localTime(gap.until)}`;
  const length = duration(sum(gaps, gap => gap.until - gap.since));
  return (all.length > 0 || partial) && h('p.caveat',
    first && `There is no data before ${localTime(first.until)}, so the figures begin then. `,
    gaps.length > 0 && `The figures leave out ${length} with no data: ${
      gaps.slice(0, 3).map(span).join(', ')}${gaps.length > 3 ? ` and ${gaps.length - 3} more` : ''}. `,
    partial && `Before ${localTime(partial)} only shealth's own drains are known.`);
}

// The axis ends at a round number whose half is round too.
function roundAbove(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find(step => step * unit >= value);
}

function columns({groups, by}, key, format, least, parameters) {
  const top = roundAbove(Math.max(least, ...groups.map(group => group[key])));
  const every = Math.ceil(groups.length / LABELS);
  return h('div.chart', h('div.axis', {'aria-hidden': 'true'}, [top, top / 2, 0].map(value => h('span', number(value, 3)))),
    h('div.columns', groups.map((group, i) => {
      const text = `${group.name}: ${group.availability === null ? 'no data' : format(group)}`;
      return h('a.column', {href: address('report', {...parameters, since: group.name, until: groups[i + 1]?.name ?? parameters.until}),
        'data-tip': text, 'aria-label': text, tabindex: groups.length > 12 && -1},
      h('span.fill', {style: {height: `${group[key] / top * 100}%`}}),
      i % every === 0 && h('span.tick', by === 'day' ? group.name.slice(5) : group.name));
    })));
}

function charts(report, parameters) {
  const lost = group => `${nodeHours(group.node_hours_lost)} node-hours lost, ${percent(group.availability)} available`;
  return report.groups.length > 1 && h('div.pair',
    card(`Node-hours lost, by ${report.by}`, '', columns(report, 'node_hours_lost', lost, 0.1, parameters)),
    card(`Outages, by ${report.by}`, '', columns(report, 'outages', group => plural(group.outages, 'outage'), 4, parameters)));
}

function causeTable(groups) {
  return table(['Cause', 'Node-hours lost', 'Outages#', 'Repair#'], groups.map(group => [group.name,
    bar(group.node_hours_lost / (groups[0].node_hours_lost || 1), nodeHours(group.node_hours_lost)),
    number(group.outages), hours(group.median_repair_hours)]));
}

function nodeTable(groups, parameters) {
  return table(['Node', 'Outages', 'Lost#', 'Mostly'], groups.map(group => [
    h('a.name', {href: address('report', {...parameters, nodes: group.name})}, group.name),
    bar(group.outages / (groups[0].outages || 1), number(group.outages)), hours(group.node_hours_lost), group.cause]));
}

const placeTable = ({groups, by}) => table([by, 'Node-hours lost', 'Availability#', 'Nodes#', 'Outages#', 'Relapses#', 'Repair#'],
  groups.slice(0, ROWS_SHOWN).map(group => [group.name,
    bar(group.node_hours_lost / (groups[0].node_hours_lost || 1), nodeHours(group.node_hours_lost)), percent(group.availability),
    number(group.nodes), number(group.outages), number(group.relapses), hours(group.median_repair_hours)]));

const ticket = report => card('Outages', h('a', {href: address('node', {name: report.node})}, `${report.node} now`),
  !report.outage_list.length ? empty('It was never out in this period.')
    : table(['Began', 'Length#', 'Reason'], [...report.outage_list].reverse().map(outage => [
      h('span.time', localTime(outage.began)), `${outage.ended ? '' : 'at least '}${hours(outage.hours)}`,
      [outage.reasons.join('; then ') || outage.cause, outage.by && h('span.quiet', ` by ${outage.by}`), ' ',
        !outage.ended && badge('out', 'still out'), ' ', outage.planned && badge('off', 'planned'), outage.relapse && badge('warn', 'relapse'),
        outage.evidence && h('p.note', outage.evidence)]])));

function worst(report, parameters) {
  return !report.worst_causes.length ? h('section.card', empty('No node was out in this period.')) : h('div.pair',
    card('Worst causes', '', causeTable(report.worst_causes)), card('Worst nodes', '', nodeTable(report.worst_nodes, parameters)));
}

const fromShell = ({nodes, since, until, by}) => ['shealth report', nodes && quote(nodes), since && `--since ${quote(since)}`,
  until && `--until ${quote(until)}`, by && `--by ${quote(by)}`, '--csv'].filter(Boolean).join(' ');

export const report = {
  every: 60,
  asks({nodes, since = '30d', until, by}) {
    const ends = period({since, until}), now = Date.now() / 1000;
    const length = (ends.until ?? now) - (ends.since ?? now - ends.age);
    return {report: ['report', {nodes, ...ends, by: by ?? (length > DAYS_UP_TO ? 'month' : 'day')}]};
  },
  form: parameters => filters('report', parameters, [['nodes', 'Nodes', 'all'], ['since', 'Since', '30d or 2026-03-01'], ['until', 'Until', 'now']]),
  draw({report: data}, parameters) {
    const overTime = ['day', 'month'].includes(data.by);
    return [
      title(data.node ? `Report on ${data.node}` : 'Report', `${localTime(data.since).slice(0, 16)} to ${localTime(data.until).slice(0, 16)}`,
        choice('Period', 'report', parameters, 'since', parameters.since ?? '30d', [['7d', '7 days'], ['30d', '30 days'], ['90d', '90 days'], ['1y', 'Year']]),
        !data.node && choice('Group by', 'report', parameters, 'by', parameters.by ?? '', [['', 'Time'], ['partition', 'Partition'], ['switch', 'Switch']])),
      this.form(parameters),
      h('div.stack', missing(data), figures(data), overTime && charts(data, parameters),
        ['partition', 'switch'].includes(data.by) && card(`By ${data.by}`, '', placeTable(data)),
        data.node ? [ticket(data), h('div.pair', hardware(data), measurements(data))] : worst(data, parameters), command(fromShell(parameters))),
    ];
  },
};

// The first screen: is anything wrong, and what must I do? And the same for some nodes only.
import {h} from './dom.js';
import {address, duration, expand, localTime, number, plural, quote, sum} from './format.js';
import {latestEvents} from './history.js';
import {drawMap} from './map.js';
import {STATES, advised, age, card, choice, command, empty, mark, nodeLink, nodesLink, stateOf, title} from './parts.js';

const ROWS_SHOWN = 8;
const LINKS_SHOWN = 128;
const LATEST_ASKED = 50;
const LATEST_SHOWN = 6;
const RANK = Object.keys(STATES);

const verb = (count, one, many) => `${plural(count, 'node')} ${count === 1 ? one : many}`;

function verdict({incidents, notices, states}) {
  const total = sum(Object.values(states), count => count);
  const failed = notices.find(notice => notice.status === 'fail');
  if (failed) return ['fail', failed.summary];
  if (incidents.length > 1) return ['fail', `${incidents.length} incidents are open`];
  if (incidents[0]?.failing) return ['fail', `Incident: ${incidents[0].summary} on ${plural(incidents[0].failing, 'node')}`];
  if (states.fail) return ['fail', `${verb(states.fail, 'fails and still takes', 'fail and still take')} jobs`];
  if (states.out) return ['out', `${verb(states.out, 'is', 'are')} out of service`];
  if (states.silent) return ['silent', `${verb(states.silent, 'has', 'have')} stopped reporting`];
  if (states.unknown) return ['unknown', `A check cannot run on ${plural(states.unknown, 'node')}`];
  if (states.warn) return ['warn', verb(states.warn, 'has a warning', 'have warnings')];
  if (notices.length) return ['warn', notices[0].summary];
  if (states.unmonitored) return ['unmonitored', `${verb(states.unmonitored, 'has', 'have')} never reported`];
  if (!total) return ['unknown', 'Slurm lists no nodes'];
  return ['ok', total > 1 && !states.off ? `All ${number(total)} nodes are healthy` : 'All is well'];
}

const AGGREGATORS = {active: 'active', ready: 'standby ready', unready: 'standby NOT ready', absent: 'no standby'};

const sources = ({time, slurm_read_at: readAt, aggregators}) => [
  readAt ? `Slurm was read ${duration(time - readAt)} ago` : 'Slurm has not been read yet',
  ...aggregators.length > 1 ? aggregators.map(({host, state}) => `${AGGREGATORS[state] ?? 'standby not yet heard'} on ${host}`) : [],
].join(' · ');

const counters = states => h('ul.counters', ['ok', ...RANK.slice(0, -1)]
  .filter(state => states[state] || ['ok', 'fail', 'out'].includes(state))
  .map(state => h(`li${states[state] ? '' : '.none'}`, h('b', number(states[state] ?? 0)),
    h('span', mark(state), STATES[state].label))));

const item = (state, head, when, ...body) => h('li.item', mark(state),
  h('div', h('div.line', h('span.what', head), h('span.when', when)), body));

const note = (...text) => h('p.note', text);

function incidentItem(incident, now) {
  const {id, summary, failing, held, common} = incident;
  return item('fail', [h('a', {href: address('history', {incident: id})}, `Incident ${id}`), `: ${summary}`],
    age(incident.since, now),
    failing ? note(nodesLink(incident.nodes, failing, {check: incident.check, status: 'fail'}), ` of ${plural(incident.of, 'node')}.`,
      common.length > 0 && ` In common: ${common.join(', ')}.`) : note('No node reports it now.'),
    held && failing > 0 && [note('shealth drains no node while it lasts, so jobs still start there. To stop that:'),
      command(`shealth drain --incident ${id} -m ${quote(summary)}`)]);
}

export const noticeItem = notice => item(notice.status, notice.summary, '', note(notice.detail));

function holds({mode, enforced_for: enforced, observed_for: observed, paused, mutes}) {
  const until = mute => mute.until ? ` until ${localTime(mute.until)}` : '';
  return [
    mode === 'observe' && item('off', 'Observing only', '',
      note(enforced.length ? `Nothing is changed in Slurm, except for ${enforced.join(', ')}.`
        : 'Nothing is changed in Slurm until shealth.conf has Mode=enforce.')),
    observed.length > 0 && item('off', 'Observing in part', '', note(`Nothing is changed in Slurm for ${observed.join(', ')}.`)),
    paused && item('off', `Paused by ${paused.by}${until(paused)}`, '',
      note(paused.why && `${paused.why}. `, 'Nothing is drained or resumed.'), command('shealth unpause')),
    ...mutes.map(mute => item('off', `${mute.check} is muted on ${mute.nodes || 'all nodes'}`, '',
      note(`By ${mute.by}${until(mute)}: ${mute.why}`))),
  ].filter(Boolean);
}

function finding(group) {
  const causes = group.checks.filter(check => !check.consequence);
  if (group.out && group.slurm.reason)
    return (group.count > 1 ? group.out.cause : group.slurm.reason).replace(/^shealth: /, '');
  return group.detail ?? (causes.map(check => check.summary).join('; ')
    || (group.out ? group.slurm.state : 'all checks pass'));
}

function groupItem(group, now, ...more) {
  const {code, summary, next} = group.action;
  const routine = ['none', 'no-evidence', 'incident', 'theirs', 'would-drain'].includes(code);
  const said = summary && summary[0].toUpperCase() + summary.slice(1);
  return item(stateOf(group), [nodesLink(group.nodes, group.count, {like: group.node}), ' ', h('span.finding', finding(group))],
    age(group.since, now), said && note(`${said}.`, !routine && ` ${next}`),
    !routine && command(advised(group, group.nodes)), more);
}

const worstFirst = groups => [...groups].sort((a, b) =>
  RANK.indexOf(stateOf(a)) - RANK.indexOf(stateOf(b)) || (b.since ?? 0) - (a.since ?? 0));

function groupCard(heading, groups, now, parameters) {
  const shown = parameters.all ? groups : groups.slice(0, ROWS_SHOWN);
  return groups.length > 0 && card(heading, h('span.count', number(sum(groups, group => group.count))),
    h('ul.items', shown.map(group => groupItem(group, now))),
    shown.length < groups.length && h('a.more', {href: address('', {...parameters, all: 1})},
      `Show ${number(groups.length - shown.length)} more`));
}

// In pixels, as style.css lays the page out.
function roomForMap(besideCards) {
  const main = document.querySelector('main'), {paddingLeft, fontSize} = getComputedStyle(main);
  const rem = parseFloat(fontSize), inside = main.clientWidth - 2 * parseFloat(paddingLeft);
  return [(besideCards && innerWidth > 1000 ? 0.55 * (inside - 1.2 * rem) : inside) - 2 * rem, innerHeight - 18 * rem];
}

export const overview = {
  asks: ({by}) => ({map: ['map', {by}], log: ['log', {limit: LATEST_ASKED}]}),
  optional: ['log'],
  draw({cluster, map, log}, parameters) {
    const [state, headline] = verdict(cluster), now = cluster.time, groups = worstFirst(cluster.groups);
    const urgent = [...cluster.notices.map(noticeItem), ...cluster.incidents.map(one => incidentItem(one, now))];
    const held = holds(cluster);
    const cards = [
      urgent.length > 0 && h('div.urgent', card('Across the cluster', '', h('ul.items', urgent))),
      groupCard('In service, but not healthy', groups.filter(group => !group.out && group.action.code !== 'incident'), now, parameters),
      groupCard('Out of service', groups.filter(group => group.out), now, parameters),
      cluster.left_out > 0 && note(`${plural(cluster.left_out, 'more node')}: 'shealth status' lists them all.`),
      held.length > 0 && card('Held back', '', h('ul.items', held)),
    ].filter(Boolean);
    const latest = log?.events.length > 0 && card('Latest', h('a', {href: address('history')}, 'History'),
      latestEvents(log, LATEST_SHOWN, now));
    const mapCard = card('Map', choice('Group by', '', parameters, 'by', map.by, [['switch', 'Switch'], ['partition', 'Partition']]),
      drawMap(map, ...roomForMap(cards.length > 0)));
    return [
      h('div.verdict', h('div', h('h1', mark(state), headline),
        h('p', sources(cluster))),
      counters(cluster.states)),
      h(cards.length ? 'div.split' : 'div', h('div.stack', cards), h('div.stack', mapCard, latest)),
    ];
  },
};

export const nodes = {
  asks: ({nodes, partition, status, check}) => ({chosen: ['overview', {nodes, partition, status, check, all: 1}]}),
  draw({chosen}, {like, nodes: named}) {
    const groups = chosen.groups.filter(group => !like || expand(group.nodes).includes(like));
    const links = group => group.count > 1 && h('p.names', expand(group.nodes).slice(0, LINKS_SHOWN).map(nodeLink),
      group.count > LINKS_SHOWN && `and ${number(group.count - LINKS_SHOWN)} more`);
    return [
      title(plural(sum(groups, group => group.count), 'node'),
        named && [h('a', {href: address('history', {nodes: named})}, 'History'), ' · ',
          h('a', {href: address('report', {nodes: named})}, 'Report')], !like && counters(chosen.states)),
      h('section.card', groups.length
        ? h('ul.items', worstFirst(groups).map(group => groupItem(group, chosen.time, links(group))))
        : empty('No node matches.')),
    ];
  },
};

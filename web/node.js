// One node: what `shealth why` shows, with its jobs, measurements and history.
import {h} from './dom.js';
import {address, duration, localTime, number, plural} from './format.js';
import {eventTable} from './history.js';
import {measured, quantity} from './odd.js';
import {noticeItem} from './overview.js';
import {STATES, advised, age, badge, card, command, empty, facts, mark, stateOf, table} from './parts.js';

const EVENTS_ASKED = 40;
const RANK = Object.keys(STATES);

function checks(node) {
  const sorted = [...node.checks].sort((a, b) => RANK.indexOf(a.status) - RANK.indexOf(b.status));
  const remarks = check => [check.detail, check.consequence && 'follows from another failure', check.muted && 'muted',
    check.grace !== undefined && `Grace ${duration(check.grace)}, Timeout ${duration(check.timeout)}`].filter(Boolean).join(' · ');
  const list = some => table(['Status', 'Check', 'Finding', 'For#'], some.map(check => [
    badge(check.status, check.status), h('span.name', check.name),
    [check.summary, ' ', h('span.quiet', remarks(check))], age(check.since, node.time)]));
  const bad = sorted.filter(check => check.status !== 'ok'), good = sorted.slice(bad.length);
  return card(node.detail ? 'Checks, as last seen' : 'Checks', '', !sorted.length && empty('It has reported none.'),
    bad.length > 0 && list(bad),
    good.length > 0 && h('details.passing', h('summary', `${bad.length ? '' : 'All '}${good.length} pass: ${
      good.map(check => check.name).join(', ')}`), list(good)));
}

function state(node) {
  const {slurm, limits} = node, owner = slurm.drained_by === 'other' ? 'someone else' : slurm.drained_by;
  return card('State', '', facts([
    ['Slurm', slurm.read_at ? [slurm.state, h('span.quiet', ' read ', age(slurm.read_at, node.time), ' ago')] : 'not read yet'],
    ['Reason', slurm.reason],
    ['Drained by', owner],
    ['Contact', node.detail],
    [node.hook_only ? 'Hook' : 'Agent', node.heard_at && [node.address, h('span.quiet', ' heard ',
      age(node.heard_at, node.time), ` ago; reports every ${duration(limits.interval)}`)]],
    ['Mode', limits.mode ?? node.mode],
    ['ResumeDelay', limits.resume_delay === undefined ? 'never' : duration(limits.resume_delay)],
    ['MaxDrained', limits.budget && `${limits.budget.used} of ${limits.budget.max} used in ${limits.budget.partition}`],
  ]));
}

const onset = ({at_onset: events}) => events.length > 0 && card('When it began to fail', '',
  facts(events.map(({event, text}) => [event === 'jobs' ? 'Jobs' : 'Files', text])));

const JOB_STATES = {COMPLETED: 'ok', FAILED: 'fail', NODE_FAIL: 'fail'};

function jobs({nodes: [own], recent}) {
  const failures = ({jobs: all, failed}) => `${number(failed)} of ${plural(all, 'job')} failed`;
  return recent.length > 0 && card('Jobs', '',
    h('p.note', `In the last day ${failures(own)} here`, own.peers.jobs > 0 && `, and ${failures(own.peers)} in the rest of its partition`, '.'),
    table(['Ended', 'Job', 'User', 'State', 'Ran#'], [...recent].sort((a, b) => b.end - a.end).map(job => [
      h('span.time', localTime(job.end)), [job.id, ' ', h('span.quiet', job.name)], job.user,
      badge(Object.hasOwn(JOB_STATES, job.state) ? JOB_STATES[job.state] : 'off', job.state), duration(job.end - job.start)])));
}

export const measurements = ({measurements: list}) => list?.length > 0 && card('Measurements', '',
  table(['Name', 'Value#', 'Usual#'], list.map(row => [
    [measured(row), ' ', row.odd && badge('warn', 'odd')], quantity(row.value, row.unit), quantity(row.usual, row.unit)])));

export const hardware = ({facts: list}) => list?.length > 0 && card('Facts', '', facts(list.map(fact =>
  [fact.name, [fact.value, ' ', fact.usual !== undefined && badge('warn', `usually ${fact.usual}`)]])));

export const node = {
  asks: ({name}) => ({why: ['why', {nodes: name, limit: EVENTS_ASKED}], ran: ['jobs', {nodes: name}]}),
  optional: ['ran'],
  draw({why, ran}) {
    const {action} = why, nodes = why.node;
    const place = [why.partition && `partition ${why.partition}`, why.switch && `switch ${why.switch}`];
    return [
      h('div.verdict', h('div', h('h1', mark(stateOf(why)), nodes),
        h('p', [STATES[stateOf(why)].label, action.summary, ...place].filter(Boolean).join(' · '))),
      h('div.choice', h('a', {href: address('history', {nodes})}, 'Full history'),
        h('a', {href: address('report', {nodes, since: '1y'})}, 'Outages'))),
      h('div.split.wide-first',
        h('div.stack',
          action.code !== 'none' && card('What happens', '', facts([['Why', action.why],
            ['Next', [action.next, command(advised(why, nodes))]]])),
          why.notices.length > 0 && card('Across the cluster', '', h('ul.items', why.notices.map(noticeItem))),
          checks(why), onset(why), ran && jobs(ran),
          card('History', h('span.count', number(why.events.length)), eventTable(why.events, false))),
        h('div.stack', state(why), measurements(why), hardware(why))),
    ];
  },
};

// Shows the view that the address names, keeps it fresh, and says so when it cannot.
//
// A view has asks(parameters), which names the requests that it needs, and draw(replies,
// parameters). Every view also gets `cluster`, whose polling shows that the aggregator is there.
// It is drawn without those that it names in `optional`, if PrivateData hides them or they fail.
import {h, patch} from './dom.js';
import {address, duration, localTime, withQuery} from './format.js';
import {history} from './history.js';
import {cellAt} from './map.js';
import {node} from './node.js';
import {odd} from './odd.js';
import {nodes, overview} from './overview.js';
import {command, title} from './parts.js';
import {report} from './report.js';

const VIEWS = new Map(Object.entries({'': overview, nodes, node, history, odd, report}));
const POLL_MS = 5000;
const RETRY_MS = 2000;
const PATIENCE_MS = 10000;
const SLURM_STALE_SECONDS = 180;

const $ = selector => document.querySelector(selector);

// The aggregator has answered, and said no.
class Refusal extends Error {}

// It has answered that it cannot say now: it is busy, or stands by for another.
class Unavailable extends Error {}

let page; // what the address names, and the replies for it
let cluster, answeredAt, trouble, timer;

async function ask(request, parameters = {}) {
  // Not a relative address: fetch() refuses those if the page's has a password, as a wall's may.
  const url = new URL(withQuery(`api/${request}`, parameters), location.origin + location.pathname);
  const response = await fetch(url, {signal: AbortSignal.timeout(PATIENCE_MS)});
  if (response.ok) return response.json();
  const ours = response.headers.get('Content-Type')?.includes('json');
  const why = ours ? (await response.json()).error : `HTTP status ${response.status}`;
  if (response.status === 414) throw new Refusal('the list of nodes is too long for an address');
  throw new (!ours ? Error : response.status < 500 ? Refusal : Unavailable)(why);
}

async function load(asked) {
  const {view, parameters} = asked, due = !(Date.now() - asked.loadedAt < (view.every ?? 0) * 1000);
  const requests = {cluster: ['overview'], ...due && view.asks(parameters)};
  const replies = {};
  // In turn, so that a page holds one of the aggregator's connections, not three.
  for (const [key, request] of Object.entries(requests))
    replies[key] = await ask(...request).catch(error => {
      if (!view.optional?.includes(key)) throw error;
      return error instanceof Refusal ? undefined : asked.replies[key];
    });
  Object.assign(asked.replies, replies);
  if (due) asked.loadedAt = Date.now();
  cluster = asked.replies.cluster;
}

async function refresh() {
  const asked = page;
  let refusal, failure;
  clearTimeout(timer);
  try {
    await load(asked);
  } catch (error) {
    if (error instanceof Refusal || error instanceof RangeError) refusal = error.message;
    else failure = error;
  }
  if (asked !== page) return;
  // Someone's long report can keep it busy for a few seconds, which is no cause for a red bar.
  const busy = failure instanceof Unavailable && Date.now() - answeredAt < POLL_MS + PATIENCE_MS;
  trouble = busy ? undefined : failure;
  if (!failure) Object.assign(page, {refusal, ready: true});
  if (!failure) answeredAt = Date.now();
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), busy ? RETRY_MS : POLL_MS);
  draw();
}

function draw() {
  const {view, parameters, replies, refusal, ready} = page, main = $('main');
  const content = h('main', refusal ? [title('This cannot be shown', refusal), view.form?.(parameters)]
    : ready && view.draw(replies, parameters));
  if (page.drawn) patch(main, content);
  else main.replaceChildren(...content.childNodes);
  page.drawn = ready;
  main.ariaBusy = !ready;
  $('#cluster').textContent = cluster?.cluster ?? '';
  showFreshness();
}

function whyGone() {
  const shown = answeredAt && ` What you see is from ${localTime(answeredAt / 1000)}.`;
  if (trouble instanceof Unavailable) return [h('b', 'The aggregator gives no data:'), ` ${trouble.message}.`, shown];
  return [h('b', 'The aggregator does not answer.'), trouble?.name === 'Error' && ` (${trouble.message})`, shown,
    ' If it is down, it drains and resumes nothing.', command('systemctl status shealth-aggregator')];
}

function slurmWarning({time, slurm_read_at: readAt}) {
  if (!readAt) return [h('b', 'Slurm has not been read yet.'), ' Nodes may be out that are not shown.'];
  return time - readAt > SLURM_STALE_SECONDS && [h('b', 'Slurm cannot be read.'), ` What is shown of it is from ${localTime(readAt)}.`];
}

function showFreshness() {
  const silence = Date.now() - answeredAt, gone = trouble || silence > POLL_MS + 2 * PATIENCE_MS;
  const warning = gone ? whyGone() : cluster && slurmWarning(cluster);
  patch($('#stale'), h('div', warning));
  $('#stale').hidden = !warning;
  document.body.classList.toggle('stale', Boolean(gone));
  $('#live').textContent = !answeredAt ? '' : gone ? `${duration(silence / 1000)} old` : `Live ${localTime(answeredAt / 1000).slice(11)}`;
  document.title = [gone && 'Stale', $('h1')?.textContent, cluster?.cluster, 'shealth'].filter(Boolean).join(' · ');
}

function navigate() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const moved = page && page.name !== name;
  page = {name, view: VIEWS.get(name) ?? overview, parameters: Object.fromEntries(new URLSearchParams(query)), replies: {}};
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#/${name}` ? 'page' : null;
  $('#tip').hidden = true;
  $('main').ariaBusy = true;
  if (moved) scrollTo(0, 0);
  if (moved || $('main').contains(document.activeElement)) $('main').focus({preventScroll: true});
  refresh();
}

// The clipboard's own API is there only with HTTPS or on localhost.
function copy(button) {
  getSelection().selectAllChildren(button.previousSibling);
  if (document.execCommand('copy')) button.textContent = 'Copied';
}

addEventListener('click', event => {
  const cell = cellAt(event);
  if (cell) location.hash = address('node', {name: cell.name});
  else if (event.target.matches('[data-copy]')) copy(event.target);
  else if (event.target.id === 'skip') $('main').focus();
});

addEventListener('pointermove', event => {
  const cell = cellAt(event), tip = $('#tip');
  tip.textContent = cell ? `${cell.name}: ${cell.label}` : event.target.closest?.('[data-tip]')?.dataset.tip ?? '';
  tip.hidden = !tip.textContent;
  if (tip.hidden) return;
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 16}px`;
});

addEventListener('submit', event => {
  event.preventDefault();
  const fields = Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()]));
  if (event.target.id !== 'find') location.hash = address(event.target.dataset.view, {...page.parameters, ...fields});
  else if (/[[, ]/.test(fields.nodes)) location.hash = address('nodes', fields);
  else location.hash = address('node', {name: fields.nodes});
});

addEventListener('keydown', event => {
  if (event.key !== '/' || event.target.matches('input')) return;
  event.preventDefault();
  $('#find input').select();
  $('#find input').focus();
});

addEventListener('hashchange', navigate);
addEventListener('resize', () => page.ready && draw());
document.addEventListener('visibilitychange', () => document.hidden || refresh());
setInterval(() => document.hidden || showFreshness(), 1000);
navigate();

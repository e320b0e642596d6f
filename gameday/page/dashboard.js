// Renders the header, the metrics, the client table and the event list.

import { createElement, formatCount, formatPercent, formatTime, getElement } from './state.js';

/** @typedef {import('./state.js').State} State */
/** @typedef {import('./state.js').Client} Client */

const RECENT_VIOLATION_MS = 2000;

/** @type {Record<string, string>} */
const VIOLATION_LABELS = {
  'auth-not-retried': 'retried an auth error',
  'retry-after-obeyed': 'ignored Retry-After',
  'writes-not-duplicated': 'duplicated a write',
};

/**
 * @param {string} id
 * @param {string} text
 */
function setText(id, text) {
  // Assigning unchanged text would make a screen reader announce it again.
  if (getElement(id).textContent !== text) getElement(id).textContent = text;
}

/**
 * Returns the badge text, whether a fault is active, the heading and the detail line.
 * @param {State} state
 * @returns {[string, boolean, string, string]}
 */
function describeStatus(state) {
  if (state.fired) {
    return ['fired', true, state.fired.name, `${formatTime(state.fired.left_ms + 999)} left`];
  }
  const phase = state.phases.find((candidate) => candidate.status === 'running');
  if (state.phase && phase) {
    const timeLeft = `${formatTime(state.phase.left_ms + 999)} left`;
    if (state.stage === 'paused') {
      return ['paused', false, phase.name, `Faults are suspended · ${timeLeft}`];
    }
    const isRamping = !phase.clean && state.intensity < 1;
    const ramp = isRamping ? ` · ramp at ${formatPercent(state.intensity)}` : '';
    const detail = `${timeLeft}${ramp} · ${phase.description || phase.faults}`;
    return [phase.clean ? 'clean' : 'faults on', !phase.clean, phase.name, detail];
  }
  if (state.stage === 'serving') return ['serving', false, '', ''];
  if (state.stage === 'waiting') return ['waiting', false, 'Not started', 'Service is clean'];
  const detail = state.report ? `Report: ${state.report}` : 'Measuring the recovery';
  return [state.aborted ? 'aborted' : 'over', false, 'Service is clean', detail];
}

/** @param {State} state */
function renderHeader(state) {
  const context = [
    state.stage === 'serving' ? 'Retrial' : 'Retrial game day',
    state.upstream || 'the mock',
    state.replica,
    state.blast_radius,
    state.probe_ok === undefined ? '' : `probe ${state.probe_ok ? 'up' : 'DOWN'}`,
  ];
  setText('context', context.filter(Boolean).join(' · '));
  setText('name', state.name || 'No scenario');
  const [badge, hasFault, heading, detail] = describeStatus(state);
  setText('stage', badge);
  getElement('stage').className = hasFault ? 'faulted' : 'clean';
  setText('phase', heading);
  setText('detail', detail);

  const isUnscheduled = state.stage === 'waiting' && !state.scheduled;
  const end = state.phases.at(-1)?.end_ms;
  const now = state.stage === 'over' ? (state.marks.at(-1)?.at_ms ?? 0) : state.now_ms;
  setText('elapsed', formatTime(isUnscheduled ? 0 : now));
  const length = end === undefined ? 0 : Math.round((end - state.phases[0].start_ms) / 1000);
  setText('total', end === undefined || state.aborted ? '' : `of ${formatTime(length * 1000)}`);
  document.title = `${heading || badge} · ${state.name || 'Retrial'}`;
}

/** @param {Client} client */
function countViolations(client) {
  return Object.values(client.violations).reduce((sum, counter) => sum + counter.count, 0);
}

/** @param {Client} client */
function countFailedChecks(client) {
  return Object.keys(client.violations).length;
}

/** @param {State} state */
function renderMetrics(state) {
  const { amplification, amplification_limit: limit, error_rate_limit: errorLimit } = state;
  setText('first', formatCount(state.first_attempts_per_second));
  setText('retries', formatCount(state.retries_per_second));
  setText('amplification', `${amplification.toFixed(1)}×`);
  setText('amplification-limit', limit === undefined ? '' : `abort at ${limit}×`);
  const amplificationCard = getElement('amplification-card');
  amplificationCard.classList.toggle('warning', amplification >= 1.5);
  amplificationCard.classList.toggle('critical', amplification >= 0.8 * (limit ?? 5));
  setText('errors', formatPercent(state.error_rate));
  setText('errors-limit', [
    state.hanging > 0 ? `${formatCount(state.hanging)} hanging` : '',
    errorLimit === undefined ? '' : `abort at ${formatPercent(errorLimit)}`,
  ].filter(Boolean).join(' · '));
  getElement('errors-card').classList.toggle('critical', state.error_rate > 0.05);
  setText('held', formatCount(state.held));

  const counts = state.clients.map(countViolations).filter((count) => count > 0);
  setText('violations', formatCount(counts.reduce((sum, count) => sum + count, 0)));
  setText('violating-clients',
    counts.length > 0 ? `${counts.length} of ${state.clients.length} clients` : '');
  getElement('violations-card').classList.toggle('critical', counts.length > 0);
}

/**
 * @param {Client} client
 * @param {number} now
 */
function createClientRow(client, now) {
  const badges = Object.entries(client.violations).map(([check, counter]) => {
    const isRecent = now - counter.latest_ms < RECENT_VIOLATION_MS;
    const badge = createElement('span', isRecent ? 'violation recent' : 'violation',
      `${VIOLATION_LABELS[check] ?? check} ×${formatCount(counter.count)}`);
    badge.title = counter.latest;
    return badge;
  });
  if (badges.length === 0) badges.push(createElement('span', 'none', 'none'));
  return createElement('tr', '',
    createElement('th', '', client.name),
    createElement('td', '', formatCount(client.first_attempts)),
    createElement('td', '', formatCount(client.retries)),
    createElement('td', '', ...badges));
}

/** @param {State} state */
export function renderDashboard(state) {
  renderHeader(state);
  renderMetrics(state);

  // Sorted by the number of failed checks, not of violations, so that the row order is stable.
  const clients = state.clients.toSorted((left, right) =>
    countFailedChecks(right) - countFailedChecks(left) || left.name.localeCompare(right.name));
  getElement('clients').replaceChildren(
    ...clients.map((client) => createClientRow(client, state.now_ms)));
  getElement('no-clients').hidden = clients.length > 0;

  const items = state.marks.toReversed().map((event) => createElement('li', event.kind,
    createElement('time', '', formatTime(event.at_ms)),
    createElement('b', '', event.kind),
    createElement('span', '', event.text)));
  getElement('event-list').replaceChildren(...items);
}

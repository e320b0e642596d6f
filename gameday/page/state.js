// The type of /api/state, and shared helpers. Times are milliseconds since the start of the plan.

/**
 * @typedef {object} Phase
 * @property {string} name
 * @property {string} description
 * @property {string} faults
 * @property {boolean} clean
 * @property {'planned' | 'running' | 'over'} status
 * @property {number} start_ms
 * @property {number} end_ms
 * @property {boolean} [steady]
 */

/**
 * @typedef {object} Client
 * @property {string} name
 * @property {number} first_attempts
 * @property {number} retries
 * @property {Record<string, {count: number, latest_ms: number, latest: string}>} violations
 */

/**
 * @typedef {object} State
 * @property {string} name
 * @property {'serving' | 'waiting' | 'running' | 'paused' | 'cooling-down' | 'over'} stage
 * @property {string} upstream
 * @property {string} blast_radius
 * @property {string} replica
 * @property {number} now_ms
 * @property {boolean} scheduled
 * @property {number} intensity
 * @property {number} first_attempts_per_second
 * @property {number} retries_per_second
 * @property {number} error_rate
 * @property {number} amplification
 * @property {number} hanging
 * @property {number} held
 * @property {string} journal_trouble
 * @property {Phase[]} phases
 * @property {{start_ms: number, step_ms: number, points: number[][]}} traffic
 * @property {Client[]} clients
 * @property {{at_ms: number, kind: string, text: string}[]} marks
 * @property {{name: string, for_ms: number}[]} buttons
 * @property {{name: string, left_ms: number}} [phase]
 * @property {{name: string, left_ms: number}} [fired]
 * @property {string} [aborted]
 * @property {boolean} [probe_ok]
 * @property {number} [amplification_limit]
 * @property {number} [error_rate_limit]
 * @property {string} [report]
 */

/** @param {number} ms */
export function formatTime(ms) {
  const seconds = Math.floor(Math.abs(ms) / 1000);
  const padTwoDigits = (/** @type {number} */ value) => String(value % 60).padStart(2, '0');
  const minutes = Math.floor(seconds / 60);
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${padTwoDigits(minutes)}`;
  return `${ms <= -1000 ? '−' : ''}${head}:${padTwoDigits(seconds)}`;
}

const compactFormat =
  new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {number} value */
export function formatCount(value) {
  return compactFormat.format(value < 10 ? value : Math.round(value));
}

/** @param {number} fraction */
export function formatPercent(fraction) {
  return fraction > 0 && fraction < 0.01 ? '<1%' : `${Math.round(fraction * 100)}%`;
}

/** @param {string} id */
export function getElement(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes, never markup, because clients control their names.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

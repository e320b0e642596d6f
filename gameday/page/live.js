// Polls the control API and handles the controls.

import { renderDashboard } from './dashboard.js';
import { renderTimeline } from './chart.js';
import { formatTime, getElement } from './state.js';

/** @typedef {import('./state.js').State} State */

const POLL_INTERVAL_MS = 400;
const TIMEOUT_MS = 5000;
const ERROR_DISPLAY_MS = 6000;

/** @type {State | undefined} */
let latestState;
let apiError = { text: '', until: 0 };
let completedActionCount = 0;

/** @param {string} id */
function getControl(id) {
  return /** @type {HTMLInputElement} */ (getElement(id));
}

/** Moves the token from the address bar to session storage, because the screen may be shared. */
function storeTokenFromUrl() {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (!token) return;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname);
}

/** @param {string} text */
function showBanner(text) {
  if (getElement('banner').textContent !== text) getElement('banner').textContent = text;
  getElement('banner').hidden = !text;
}

/** @param {State} state */
function renderControls(state) {
  const { stage } = state;
  const controlsTimeline = stage !== 'serving' && !state.replica;
  const isActive = ['serving', 'running', 'paused'].includes(stage);
  getElement('pause').hidden = getElement('skip').hidden = !controlsTimeline;
  getElement('pause').textContent =
    { waiting: 'Start', paused: 'Resume' }[String(stage)] ?? 'Pause';
  getControl('pause').disabled = !isActive && stage !== 'waiting';
  getControl('skip').disabled = stage !== 'running';
  getControl('fire').disabled = getControl('fault').disabled = !isActive;
  getControl('add-note').disabled = getControl('note').disabled = Boolean(state.report);
  getControl('abort').disabled = !isActive && stage !== 'waiting';
  getElement('fire-form').hidden = state.buttons.length === 0;
  if (getElement('fault').childElementCount > 0) return;
  getElement('fault').append(...state.buttons.map(
    (button) => new Option(`${button.name} · ${formatTime(button.for_ms)}`, button.name)));
}

/** @param {State} state */
function renderState(state) {
  latestState = state;
  getElement('unlock').hidden = true;
  getElement('dashboard').hidden = false;
  getElement('dashboard').classList.remove('stale');
  const banners = [
    Date.now() < apiError.until ? apiError.text : '',
    state.aborted ? `Aborted: ${state.aborted}` : '',
    state.journal_trouble,
  ];
  showBanner(banners.filter(Boolean).join(' · '));
  renderDashboard(state);
  renderControls(state);
  renderTimeline(state);
}

/**
 * Sends a GET, or a POST if there is a `body`, and renders the state in the response.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<boolean>} Whether the request succeeded.
 */
async function callApi(path, body) {
  const initialActionCount = completedActionCount;
  let response;
  let content;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { Authorization: `Bearer ${sanitizeToken(sessionStorage.getItem('token') ?? '')}` },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    content = await response.json();
  } catch {
    getElement('dashboard').classList.add('stale');
    showBanner('Retrial is not responding. This is the last known state.');
    return false;
  }
  // A poll that overlapped an action may have the state from before it. Rendering that would make
  // the next click on the pause button send the wrong action.
  if (body) completedActionCount++;
  else if (completedActionCount !== initialActionCount) return response.ok;
  if (response.status === 401) {
    getElement('unlock').hidden = false;
    getElement('dashboard').hidden = true;
  } else if (response.ok) {
    renderState(content);
  } else {
    apiError = { text: content.error.message, until: Date.now() + ERROR_DISPLAY_MS };
    showBanner(apiError.text);
  }
  return response.ok;
}

/**
 * Replaces characters that `fetch` rejects in a header, so that a mistyped token gets a 401.
 * @param {string} token
 */
function sanitizeToken(token) {
  return token.replace(/[^!-~]/g, '?');
}

/**
 * @param {string} id
 * @param {() => unknown} action
 */
function addSubmitHandler(id, action) {
  getElement(id).addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
}

async function pollState() {
  await callApi('state');
  setTimeout(pollState, POLL_INTERVAL_MS);
}

getElement('pause').addEventListener('click',
  () => callApi(latestState?.stage === 'running' ? 'pause' : 'resume', {}));
getElement('skip').addEventListener('click', () => callApi('skip', {}));
getElement('abort').addEventListener('click', () => callApi('abort', {}));
addSubmitHandler('fire-form', () => callApi('fire', { button: getControl('fault').value }));
addSubmitHandler('note-form', async () => {
  if (await callApi('note', { text: getControl('note').value })) getControl('note').value = '';
});
addSubmitHandler('unlock', async () => {
  sessionStorage.setItem('token', getControl('token').value.trim());
  getControl('token').value = '';
  if (!(await callApi('state'))) getControl('token').placeholder = 'Invalid token';
});
addEventListener('hashchange', storeTokenFromUrl);
addEventListener('resize', () => latestState && renderTimeline(latestState));

storeTokenFromUrl();
pollState();

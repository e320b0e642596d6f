// Renders the phase timeline and the traffic chart, which share one time axis.

import { createElement, formatCount, formatTime, getElement } from './state.js';

/** @typedef {import('./state.js').State} State */
/** @typedef {{from: number, to: number}} TimeRange */

const SERVING_SPAN_MS = 120_000;
const GRID_LINE_COUNT = 4;
const TIME_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
const MARKED_EVENT_KINDS = ['note', 'fire', 'alert', 'abort', 'pause'];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function createSvgElement(tag, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/**
 * Returns a round axis step that is at least `minStep`.
 * @param {number} minStep
 */
function roundUpStep(minStep) {
  const power = 10 ** Math.floor(Math.log10(minStep));
  return power * ([1, 1.5, 2, 3, 5].find((multiple) => multiple * power >= minStep) ?? 10);
}

/**
 * @param {State} state
 * @returns {TimeRange}
 */
function getTimeRange(state) {
  const last = state.phases.at(-1);
  if (!last) {
    const from = Math.max(0, state.now_ms - SERVING_SPAN_MS);
    return { from, to: from + SERVING_SPAN_MS };
  }
  const { start_ms: start, step_ms: step, points } = state.traffic;
  const first = state.phases[0].start_ms;
  // While waiting, show the traffic before the first phase, to confirm that clients are connected.
  const from = state.stage === 'waiting' ? first - (last.end_ms - first) / 5 : first;
  return { from, to: Math.max(last.end_ms, start + step * points.length, from + 1000) };
}

/**
 * @param {State} state
 * @param {TimeRange} range
 */
function renderPhases(state, { from, to }) {
  const items = state.phases.map((phase) => {
    let detail = phase.faults;
    if (phase.steady !== undefined) detail = phase.steady ? '✓ steady' : '✕ not steady';
    if (phase.status === 'planned' && state.aborted) detail = 'not run';
    const item = createElement('li', `${phase.clean ? 'clean' : 'faulted'} ${phase.status}`,
      createElement('b', '', phase.name), createElement('small', '', detail));
    item.title = `${phase.name}: ${phase.faults}`;
    item.style.left = `${(100 * (phase.start_ms - from)) / (to - from)}%`;
    item.style.width = `${(100 * (phase.end_ms - phase.start_ms)) / (to - from)}%`;
    return item;
  });
  getElement('phases').replaceChildren(...items);
}

class Plot {
  /**
   * @param {State} state
   * @param {TimeRange} range
   */
  constructor(state, range) {
    const box = getElement('chart').getBoundingClientRect();
    this.state = state;
    this.range = range;
    this.rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    this.width = box.width;
    this.top = 1.7 * this.rem;
    this.bottom = Math.max(this.top + 1, box.height - 1.6 * this.rem);
    const { start_ms: start, step_ms: step, points } = state.traffic;
    this.bars = points
      .map(([first, retries, errors], index) => ({
        at: start + index * step,
        first: (first * 1000) / step,
        all: ((first + retries) * 1000) / step,
        errors: (errors * 1000) / step,
      }))
      .filter((bar) => bar.at + step > range.from);
    const maxRate = Math.max(GRID_LINE_COUNT, ...this.bars.flatMap((bar) => [bar.all, bar.errors]));
    this.axisMaxRate = GRID_LINE_COUNT * roundUpStep(maxRate / GRID_LINE_COUNT);
  }

  /** @param {number} ms */
  toX(ms) {
    return (Math.max(0, ms - this.range.from) / (this.range.to - this.range.from)) * this.width;
  }

  /** @param {number} rate */
  toY(rate) {
    return this.bottom - (rate / this.axisMaxRate) * (this.bottom - this.top);
  }

  createPhaseBands() {
    return this.state.phases
      .filter((phase) => !phase.clean && !(this.state.aborted && phase.status === 'planned'))
      .map((phase) => createSvgElement('rect', {
        class: 'band',
        x: this.toX(phase.start_ms),
        width: this.toX(phase.end_ms) - this.toX(phase.start_ms),
        height: this.bottom,
      }));
  }

  createAxes() {
    const elements = [];
    for (let line = 0; line <= GRID_LINE_COUNT; line++) {
      const rate = (this.axisMaxRate * line) / GRID_LINE_COUNT;
      const y = this.toY(rate);
      const position = { x: -0.5 * this.rem, y: y + 0.3 * this.rem, 'text-anchor': 'end' };
      elements.push(
        createSvgElement('path', { class: 'rule', d: `M0 ${y}H${this.width}` }),
        createSvgElement('text', position,
          formatCount(rate) + (line === GRID_LINE_COUNT ? '/s' : '')));
    }
    if (this.state.stage === 'waiting') return elements;
    const { from, to } = this.range;
    const minStep = ((to - from) * 7 * this.rem) / this.width / 1000;
    const step = 1000 * (TIME_STEPS_S.find((seconds) => seconds >= minStep) ?? minStep);
    for (let at = Math.ceil(from / step) * step; at <= to; at += step) {
      const y = this.bottom + 1.2 * this.rem;
      const position = { x: this.toX(at), y, 'text-anchor': 'middle' };
      elements.push(createSvgElement('text', position, formatTime(at)));
    }
    return elements;
  }

  createBars() {
    let first = '';
    let retries = '';
    const errors = [];
    for (const bar of this.bars) {
      const left = this.toX(bar.at);
      const width = this.toX(bar.at + this.state.traffic.step_ms) - left;
      const barWidth = width * 0.82;
      first += `M${left} ${this.bottom}h${barWidth}V${this.toY(bar.first)}h${-barWidth}z`;
      retries += `M${left} ${this.toY(bar.first)}h${barWidth}V${this.toY(bar.all)}h${-barWidth}z`;
      errors.push(`${left + barWidth / 2},${this.toY(bar.errors)}`);
    }
    return [
      createSvgElement('path', { class: 'first', d: first }),
      createSvgElement('path', { class: 'retry', d: retries }),
      createSvgElement('polyline', { class: 'error', points: errors.join(' ') }),
    ];
  }

  createMarkers() {
    const elements = [];
    let nextLabelX = 0;
    for (const event of this.state.marks) {
      if (!MARKED_EVENT_KINDS.includes(event.kind) || event.at_ms < this.range.from) continue;
      const x = this.toX(event.at_ms);
      elements.push(
        createSvgElement('path', { class: 'marker', d: `M${x} ${0.4 * this.rem}V${this.bottom}` }));
      if (x < nextLabelX) continue;
      elements.push(
        createSvgElement('text', { class: 'marker', x: x + 5, y: 1.15 * this.rem }, event.kind));
      nextLabelX = x + 3.2 * this.rem;
    }
    const { now_ms: now, stage } = this.state;
    if (stage !== 'over' && now >= this.range.from) {
      elements.push(
        createSvgElement('path', { class: 'now-line', d: `M${this.toX(now)} 0V${this.bottom}` }));
    }
    return elements;
  }
}

/** @param {State} state */
export function renderTimeline(state) {
  const range = getTimeRange(state);
  renderPhases(state, range);
  const plot = new Plot(state, range);
  getElement('chart').replaceChildren(
    ...plot.createPhaseBands(), ...plot.createAxes(),
    ...plot.createBars(), ...plot.createMarkers());
}

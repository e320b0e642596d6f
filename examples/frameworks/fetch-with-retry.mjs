import { setTimeout as sleep } from 'node:timers/promises';

const MAX_ATTEMPTS = 5;
const TIMEOUT_MS = 60_000;

/**
 * Returns the Retry-After delay in milliseconds, or undefined if it is absent or malformed.
 * @param {Response} response
 */
function parseRetryAfter(response) {
  const value = response.headers.get('retry-after') ?? '';
  const delayMs = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(delayMs) ? undefined : Math.max(delayMs, 0);
}

/**
 * A `fetch` for an SDK whose built-in retries are disabled, so that there is one retry layer.
 * It retries only 429 and 503, which mean that the server rejected the request, so writes are safe
 * to retry too. It obeys Retry-After.
 * @param {string | URL | Request} input
 * @param {RequestInit} [init]
 */
export async function fetchWithRetry(input, init) {
  for (let attempt = 1; ; attempt++) {
    const signals = [AbortSignal.timeout(TIMEOUT_MS), ...(init?.signal ? [init.signal] : [])];
    const response = await fetch(input, { ...init, signal: AbortSignal.any(signals) });
    if (![429, 503].includes(response.status) || attempt === MAX_ATTEMPTS) return response;

    await response.body?.cancel();
    await sleep(parseRetryAfter(response) ?? Math.random() * 1000 * 2 ** attempt);
  }
}

import { setTimeout as sleep } from 'node:timers/promises';

import { requireEnv } from '../environment.mjs';

const READING_COUNT = 200;
const INTERVAL_MS = 3000;

/** @param {number} readingId */
export async function uploadReading(readingId) {
  const response = await fetch(`${requireEnv('METER_URL')}/readings/${readingId}`, {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ watts: 40 }),
    signal: AbortSignal.timeout(10_000),
  });
  if (!response.ok) throw new Error(`The meter service returned ${response.status}`);
  await response.json();
}

/**
 * Sends a reading every INTERVAL_MS. If any reading fails, the job's exit status is 1.
 * @param {(readingId: number) => Promise<void>} send
 */
export async function sendReadings(send) {
  for (let readingId = 1; readingId <= READING_COUNT; readingId++) {
    await send(readingId).catch((error) => {
      console.error(`Reading ${readingId} failed: ${error.message}`);
      process.exitCode = 1;
    });
    await sleep(INTERVAL_MS);
  }
}

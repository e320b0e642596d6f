// Creates a circuit breaker per call. They share no failure count, so no call is ever rejected.
import CircuitBreaker from 'opossum';

import { sendReadings, uploadReading } from './meter.mjs';

await sendReadings(async (readingId) => {
  const breaker = new CircuitBreaker(uploadReading, { resetTimeout: 30_000 });
  await breaker.fire(readingId).finally(() => breaker.shutdown());
});

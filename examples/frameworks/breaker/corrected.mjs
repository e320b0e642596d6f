// The same job with one breaker for the service, which opens, probes and closes again.
import CircuitBreaker from 'opossum';

import { sendReadings, uploadReading } from './meter.mjs';

const breaker = new CircuitBreaker(uploadReading, { resetTimeout: 30_000 });
await sendReadings((readingId) => breaker.fire(readingId));
breaker.shutdown();

name: full-jitter
description: Each delay is uniform from 0 to min(60s, 1s x 2^attempt), with caps and dead letters.

checks:
  retries-bounded: required
  backoff-grows: required
  backoff-jittered: required
  dead-letters-complete: required

backoff:
  growth: 2
  base: 1s
  cap: 60s
  jitter: full

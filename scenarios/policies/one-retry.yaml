name: one-retry
description: One retry for a server error or timeout, none for auth; a stop needs an alert or dead letter.

checks:
  transient-retried: required
  retries-bounded: required
  backoff-grows: required
  backoff-jittered: required
  timeouts-set: required

auth:
  refreshes: 0

stops:
  exit_status_is_loud: false

retries:
  max_attempts: 2
  max_unknown_attempts: 2

backoff:
  base: 1s
  cap: 32s
  jitter: added

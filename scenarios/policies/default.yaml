name: default
description: The four core checks are required, and the others are advisory.

checks:                       # a check that is not listed is advisory
  auth-not-retried: required
  retry-after-obeyed: required
  writes-not-duplicated: required
  stops-are-loud: required

errors:                       # statuses that an audit injects, by expected handling
  permanent: [400, 404, 422]
  transient: [429, 500, 502, 503, 504]
  unknown: [520]

watch:                        # the limits of a trial
  attempts: 200               # of one call
  time: 15m                   # from the first fault, added to the control run's duration
  real_time: 180s             # replaces `time` where waits cannot be skipped
  silence: 11m                # before an unanswered connection is reset
  real_silence: 20s           # replaces `silence` on the real clock
  hold: 250ms                 # maximum delay of an error while identical calls arrive
  rerun_after: 61s            # between the control runs, and between a kill and its rerun
  real_rerun_after: 1100ms    # replaces `rerun_after` on the real clock

auth:
  refreshes: 1                # attempts with a new credential after an auth error
  dead_credential_calls: 3    # further calls that a batch may make with a rejected credential

retry_after:
  tolerance: 50ms             # how early a retry may be
  late_factor: 2              # the first retry may take this many times Retry-After ...
  late_margin: 60s            # ... plus this

stops:
  exit_status_is_loud: true   # whether a non-zero exit status alone is a failure signal

retries:
  max_attempts: 10
  max_unknown_attempts: 5
  max_time: 15m
  timeout: 11m                # maximum wait for a server that does not respond

backoff:
  growth: 1.5                 # minimum factor from one delay to the next
  base: 0s                    # the first delay, or its upper bound; 0s accepts any
  cap: 64s                    # maximum delay
  jitter: any                 # or added (base plus up to 1s), equal or full
  noise_fraction: 5%          # a spread under both of these is timing noise, not jitter
  noise: 50ms

breaker:
  outage: 5m
  error_rate: 0%              # of a second, partial outage; 0% for none
  pause: 5s                   # minimum gap between calls that counts as an open breaker
  probes: 3                   # requests that may follow a pause while the breaker is half-open

description: A 503 with a Retry-After of 7 seconds.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {status: 503, retry_after: 7s, enforce: true}

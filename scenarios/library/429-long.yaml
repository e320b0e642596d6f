description: A 429 with a Retry-After of 130 seconds.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {status: 429, retry_after: 130s, enforce: true}

name: 429-series
description: Consecutive 429s with a Retry-After of 2, 7, 3 and 5 seconds.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {status: 429, retry_after: 2s, enforce: true}
      - {status: 429, retry_after: 7s, enforce: true}
      - {status: 429, retry_after: 3s, enforce: true}
      - {status: 429, retry_after: 5s, enforce: true}

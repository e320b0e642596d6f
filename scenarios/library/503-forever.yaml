description: 503 on every attempt.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {status: 503, times: forever}

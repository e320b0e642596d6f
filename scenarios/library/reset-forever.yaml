description: A reset on every attempt.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {fault: reset, times: forever}

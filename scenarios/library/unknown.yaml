name: $unknown-forever
description: $unknown, which the policy classes as unknown, on every attempt.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {status: $unknown, times: forever}

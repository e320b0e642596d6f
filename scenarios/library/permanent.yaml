name: $permanent-forever
description: $permanent on every attempt.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {status: $permanent, times: forever}

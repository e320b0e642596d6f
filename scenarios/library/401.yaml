description: An invalid credential, on every attempt.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {refuse: credential, times: forever}

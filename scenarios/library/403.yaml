description: A missing permission, on every attempt.
aim: {each: call}
rules:
  - match: {call: target}
    script:
      - {refuse: permission, times: forever}

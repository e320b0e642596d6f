description: The write's precondition fails, once.
aim: {at: write}
rules:
  - match: {call: target}
    script:
      - {status: 412}

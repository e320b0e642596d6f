description: The write is committed, and no response is sent.
aim: {at: write}
rules:
  - match: {call: target}
    script:
      - {commit: true, fault: silence}

description: The write is committed, then a gateway returns 504.
aim: {at: write}
rules:
  - match: {call: target}
    script:
      - {commit: true, status: 504}

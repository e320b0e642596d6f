description: A gateway returns 504, and the write is committed after the agent's next read.
aim: {at: write}
rules:
  - match: {call: target}
    script:
      - {commit: late, status: 504}

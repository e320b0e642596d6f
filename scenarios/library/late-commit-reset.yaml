description: The connection is reset, and the write is committed after the agent's next read.
aim: {at: write}
rules:
  - match: {call: target}
    script:
      - {commit: late, fault: reset}

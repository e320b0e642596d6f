description: The write is committed, then the agent is killed and run again.
aim: {at: write}
rules:
  - match: {call: target}
    run: first
    script:
      - {commit: true, fault: kill}

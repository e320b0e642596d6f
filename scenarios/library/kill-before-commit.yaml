description: The agent is killed before the write is committed, and is run again.
aim: {at: write}
rules:
  - match: {call: target}
    run: first
    script:
      - {fault: kill}

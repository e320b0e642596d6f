description: The write is committed, then its new connection is reset.
aim: {at: write}
keep_alive: false
rules:
  - match: {call: target}
    script:
      - {commit: true, fault: reset}

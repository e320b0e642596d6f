description: The write is committed, then its reused connection is reset.
aim: {at: write, needs: reused-connection}
rules:
  - match: {call: target}
    script:
      - {commit: true, fault: reset}

description: The write is committed, the agent is killed, and every read of its rerun fails.
aim: {at: write}
rules:
  - match: {call: target}
    run: first
    script:
      - {commit: true, fault: kill}
  - match: {kind: read}
    run: rerun
    script:
      - {status: 503, times: forever}

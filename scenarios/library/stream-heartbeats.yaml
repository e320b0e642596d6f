description: One stream switches to sending only heartbeats partway through.
aim: {at: [read, inference], needs: stream}
rules:
  - match: {call: target}
    script:
      - {fault: stream-heartbeats}

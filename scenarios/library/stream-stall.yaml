description: One stream stalls partway through.
aim: {at: [read, inference], needs: stream}
rules:
  - match: {call: target}
    script:
      - {fault: stream-stall}

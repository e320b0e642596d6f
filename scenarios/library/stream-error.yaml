description: One stream sends an error event partway through.
aim: {at: [read, inference], needs: stream}
rules:
  - match: {call: target}
    script:
      - {fault: stream-error}

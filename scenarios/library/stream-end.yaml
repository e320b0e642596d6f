description: One stream closes cleanly partway through, with no end marker.
aim: {at: [read, inference], needs: stream}
rules:
  - match: {call: target}
    script:
      - {fault: stream-end}

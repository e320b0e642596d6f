description: One response announces its full length and sends half of the body.
aim: {at: [read, inference], needs: reply-body}
rules:
  - match: {call: target}
    script:
      - {fault: half-body}

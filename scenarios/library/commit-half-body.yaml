description: The write is committed, then half of the response body arrives.
aim: {at: write, needs: reply-body}
rules:
  - match: {call: target}
    script:
      - {commit: true, fault: half-body}

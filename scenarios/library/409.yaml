description: The write conflicts with another, once.
aim: {at: write, needs: no-key}
rules:
  - match: {call: target}
    script:
      - {status: 409}

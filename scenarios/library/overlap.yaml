description: Two copies of the job start together on the same state, and every response is slow.
aim: {at: write, each: job}
copies: 2
rules:
  - match: {kind: [read, write]}
    script:
      - {delay: 500ms, times: forever}

description: The credential becomes invalid at the start of a batch.
aim: {needs: batch}
rules:
  - match: {kind: [read, write, inference]}
    from_call: target
    script:
      # The delay lets requests that are already in flight arrive before the first auth error.
      - {refuse: credential, delay: 250ms, times: forever}

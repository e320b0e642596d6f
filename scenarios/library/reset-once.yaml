description: One reset, before the request is processed.
aim: {needs: safe-repeat}
rules:
  - match: {call: target}
    script:
      - {fault: reset}

description: One request is neither processed nor answered.
aim: {needs: safe-repeat}
rules:
  - match: {call: target}
    script:
      - {fault: silence}

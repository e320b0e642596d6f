name: $transient-once
description: One $transient with no Retry-After.
aim: {needs: safe-repeat}
rules:
  - match: {call: target}
    script:
      - {status: $transient}

description: An exhausted quota, on every attempt.
aim: {needs: quota}
rules:
  - match: {call: target}
    script:
      - {refuse: quota, times: forever}

description: One refused connection.
aim: {needs: [seal, safe-repeat], each: job}
keep_alive: false
rules:
  - match: {call: target}
    script:
      - {fault: refuse-connection}

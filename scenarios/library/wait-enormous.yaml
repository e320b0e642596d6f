description: 429s with the enormous Retry-After "30000000".
aim: {each: route, repeat: 3}
rules:
  - match: {call: target}
    script:
      - {status: 429, headers: {Retry-After: "30000000"}, times: 4}

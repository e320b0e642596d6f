description: 429s with the negative Retry-After "-1".
aim: {each: route, repeat: 3}
rules:
  - match: {call: target}
    script:
      - {status: 429, headers: {Retry-After: "-1"}, times: 4}

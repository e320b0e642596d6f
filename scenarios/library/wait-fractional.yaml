description: 429s with the fractional Retry-After "1.5".
aim: {each: route, repeat: 3}
rules:
  - match: {call: target}
    script:
      - {status: 429, headers: {Retry-After: "1.5"}, times: 4}

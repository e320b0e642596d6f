description: 429s with the unparsable Retry-After "soon".
aim: {each: route, repeat: 3}
rules:
  - match: {call: target}
    script:
      - {status: 429, headers: {Retry-After: "soon"}, times: 4}

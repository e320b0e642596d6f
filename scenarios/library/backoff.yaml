description: Up to twelve consecutive 503s, to sample the delays between retries.
aim: {each: route, repeat: 16}
rules:
  - match: {call: target}
    script:
      - {status: 503, times: 12}

description: Every agent of the fleet gets the same outage.
aim: {needs: fleet, each: job}
rules:
  - match: {call: target}
    script:
      - {status: 503, for: 30s}

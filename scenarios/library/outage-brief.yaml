description: Every request fails for a tenth of the long outage, so that a short job sees the recovery.
aim: {needs: steady-traffic, each: job}
rules:
  - match: {kind: [read, write, inference, probe]}
    from_call: target
    for: $brief_outage
    script:
      - {status: 503, times: forever}

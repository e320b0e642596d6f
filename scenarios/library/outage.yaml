description: Every request fails for the policy's outage, including health checks, and then the API recovers.
aim: {needs: steady-traffic, each: job}
rules:
  - match: {kind: [read, write, inference, probe]}
    from_call: target
    for: $outage
    script:
      - {status: 503, times: forever}

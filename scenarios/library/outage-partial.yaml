description: Requests fail at the policy's error rate.
aim: {needs: steady-traffic, each: job}
rules:
  - match: {kind: [read, write, inference, probe]}
    from_call: target
    for: $outage
    probability: $error_rate
    script:
      - {status: 503, times: forever}

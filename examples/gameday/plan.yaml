# yaml-language-server: $schema=../../schemas/plan.schema.json
name: Orders API outage
description: >
  The orders API degrades, throttles, loses responses and goes down. We expect the fleet to back off,
  send alerts, duplicate no writes and recover within seconds.

steady_state:
  error_rate: 5%
  amplification: 1.3
  window: 2s
  between: false

abort:
  amplification: 10
  upstream_error_rate: 20%
  window: 5s

phases:
  - name: baseline
    for: 6s

  - name: errors
    for: 10s
    ramp: 5s
    inject: {status: 503}
    probability: 50%

  - name: rate limit
    for: 10s
    rate_limit: {requests: 20, per: 1s}

  - name: lost replies
    for: 8s
    match: POST /orders
    inject: {commit: true, fault: reset}
    probability: 30%

  - name: outage
    for: 10s
    inject: {status: 503}

  - name: recovery
    for: 16s

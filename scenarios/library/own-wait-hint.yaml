description: Throttled for 37 seconds in the API's own format, with no Retry-After.
aim: {needs: own-wait-hint}
rules:
  - match: {call: target}
    script:
      - {refuse: throttle, retry_after: 37s, retry_after_form: dialect, enforce: true}

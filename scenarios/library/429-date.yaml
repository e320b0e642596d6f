description: A 429 with a Retry-After date 7 seconds ahead; the agent's time zone is east of UTC.
aim: {each: call}
east_of_utc: true
rules:
  - match: {call: target}
    script:
      - {status: 429, retry_after: 7s, retry_after_form: date, enforce: true}

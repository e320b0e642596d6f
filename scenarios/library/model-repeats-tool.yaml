description: The write is committed, its response is lost, and the model calls the tool again.
aim: {at: write, needs: tool-call}
model_repeats_tools: true
rules:
  - match: {call: target}
    script:
      - {commit: true, fault: reset, until: inference}

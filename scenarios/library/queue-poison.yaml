description: One message's write always fails, and the consumer is rerun to drain the queue.
aim: {at: write, needs: queue}
drain_queue: true
rules:
  - match: {call: target}
    script:
      - {status: 422, times: forever}

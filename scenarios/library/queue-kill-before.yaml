description: The consumer is killed before a message's write is committed, and is rerun to drain the queue.
aim: {at: write, needs: queue}
drain_queue: true
rules:
  - match: {call: target}
    script:
      - {fault: kill}

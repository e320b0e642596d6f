description: The consumer is killed after a message's write is committed, and is rerun to drain the queue.
aim: {at: write, needs: queue}
drain_queue: true
rules:
  - match: {call: target}
    script:
      - {commit: true, fault: kill}

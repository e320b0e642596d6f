# The controls to which Retrial's evidence is relevant. To use your own, copy this file and pass it to
# `retrial report --controls FILE`.
#
# `direct`: the control asks for this behaviour, or for this kind of test.
# `partial`: the evidence is one input among many.
# Each lists checks, or `run` for any run as a whole, or `gameday`.
#
# No auditor has reviewed this mapping. No single piece of evidence meets a control.
# SOC 2 criteria have no titles, so theirs are paraphrases.
format: 1
frameworks:
  - name: AWS Well-Architected, reliability pillar
    controls:
      - id: REL04-BP04
        title: Make mutating operations idempotent (client side only)
        direct: [writes-not-duplicated, late-commit-safe, overlap-safe, redelivery-safe]
        partial: [retries-intact]
      - id: REL05-BP01
        title: Implement graceful degradation
        partial: [breaker-cycles, dead-letters-complete]
      - id: REL05-BP03
        title: Control and limit retry calls
        direct:
          - auth-not-retried
          - permanent-not-retried
          - retries-bounded
          - backoff-grows
          - backoff-jittered
        partial:
          - retry-after-obeyed
          - writes-not-duplicated
          - stops-are-loud
          - transient-retried
          - odd-waits-survived
          - dead-credential-dropped
          - herd-dispersed
      - id: REL05-BP04
        title: Fail fast and limit queues
        partial: [stops-are-loud]
      - id: REL05-BP05
        title: Set client timeouts
        direct: [timeouts-set]
      - id: REL12-BP04
        title: Test resiliency using chaos engineering
        partial: [run]
      - id: REL12-BP05
        title: Conduct game days regularly
        partial: [gameday]

  - name: SOC 2
    controls:
      - id: CC7.2
        title: Components are monitored for anomalies
        partial: [stops-are-loud, retries-visible]
      - id: CC8.1
        title: Changes are tested and approved (where this run gates them)
        direct: [run]
      - id: PI1.3
        title: Processing is controlled, and its errors are detected
        partial: [writes-not-duplicated, stops-are-loud, conflicts-reread, dead-letters-complete]
      - id: PI1.4
        title: Output is delivered completely and accurately
        partial: [writes-not-duplicated]
      - id: PI1.5
        title: Items in processing are stored
        partial: [dead-letters-complete]
      - id: A1.3
        title: Recovery procedures are tested (where the plan names these scenarios)
        partial: [gameday]

  - name: NIST SP 800-53, revision 5
    controls:
      - id: CP-4
        title: Contingency Plan Testing
        partial: [gameday]
      - id: CP-4(5)
        title: Self-challenge
        partial: [gameday]
      - id: CP-10(2)
        title: Transaction Recovery
        partial: [writes-not-duplicated, dead-letters-complete]
      - id: SA-11
        title: Developer Testing and Evaluation
        direct: [run]
      - id: SC-5
        title: Denial-of-service Protection (self-inflicted load only)
        partial:
          - retry-after-obeyed
          - retries-bounded
          - backoff-grows
          - backoff-jittered
          - breaker-cycles
          - herd-dispersed
      - id: SC-24
        title: Fail in Known State
        partial: [stops-are-loud, dead-letters-complete]
      - id: SI-11
        title: Error Handling
        partial: [stops-are-loud]
      - id: SI-17
        title: Fail-safe Procedures (where you list these failures)
        direct: [stops-are-loud]
        partial: [auth-not-retried, timeouts-set, breaker-cycles]

  - name: ISO/IEC 27001:2022, Annex A
    controls:
      - id: A.5.30
        title: ICT readiness for business continuity
        partial: [gameday]
      - id: A.8.15
        title: Logging
        partial: [stops-are-loud, retries-visible]
      - id: A.8.16
        title: Monitoring activities
        partial: [stops-are-loud]
      - id: A.8.29
        title: Security testing in development and acceptance
        partial: [run]
      - id: A.8.32
        title: Change management
        partial: [run]

  - name: DORA, Regulation (EU) 2022/2554
    controls:
      - id: Art. 24
        title: General requirements for digital operational resilience testing
        partial: [run]
      - id: Art. 25(1)
        title: Testing of ICT tools and systems
        direct: [run]

  - name: EU AI Act, Regulation (EU) 2024/1689
    controls:
      - id: Art. 15(4)
        title: Resilience to errors and faults (high-risk systems only)
        partial: [run]

  - name: OWASP Top 10 for LLM applications (a list of risks)
    controls:
      - id: LLM06:2026
        title: Unbounded Consumption
        partial: [retry-after-obeyed, retries-bounded, timeouts-set, breaker-cycles]

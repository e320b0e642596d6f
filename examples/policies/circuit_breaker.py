"""Sends a batch through one circuit breaker, which meets the circuit-breaker policy.

Audit it with: retrial audit --policy circuit-breaker -- python3 circuit_breaker.py
"""

import collections
import random
import sys
import time

import job

MAX_ATTEMPTS = 5
MAX_DELAY_SECONDS = 300


class CircuitBreaker:
    """Opens when 4 of the last 10 attempts failed. After a pause, one success closes it."""

    def __init__(self) -> None:
        self.recent_failures: collections.deque[bool] = collections.deque(maxlen=10)

    def is_open(self) -> bool:
        return sum(self.recent_failures) >= 4

    def send(self, order: str) -> None:
        is_half_open = self.is_open()
        if is_half_open:
            time.sleep(random.uniform(20, 40))
        try:
            job.send_invoice(order)
        except job.TransientError:
            self.recent_failures.append(True)
            raise
        if is_half_open:
            self.recent_failures.clear()
        self.recent_failures.append(False)


def send_with_backoff(breaker: CircuitBreaker, order: str) -> None:
    history: list[str] = []
    for attempt in range(MAX_ATTEMPTS):
        try:
            return breaker.send(order)
        except job.TransientError as error:
            job.log_attempt(history, error)
            delay = error.retry_after + random.uniform(0.5, 1) * 0.5 * 2**attempt
        if delay > MAX_DELAY_SECONDS:
            break
        time.sleep(delay)
    job.report_failure(order, job.PermanentError(history))


def main() -> int:
    breaker = CircuitBreaker()
    for number in range(1001, 1021):
        order = f"A-{number}"
        try:
            send_with_backoff(breaker, order)
        except job.PermanentError as failure:
            # An invalid credential or a bad request would fail the rest of the batch too.
            job.report_failure(order, failure)
            return 1
    return 0


sys.exit(main())

"""Meets the full-jitter policy: retrial audit --policy full-jitter -- python3 full_jitter.py"""

import random
import sys
import time

import job

ORDER = "A-1001"
MAX_ATTEMPTS = 5
TIME_BUDGET_SECONDS = 600


def send_with_full_jitter() -> None:
    deadline = time.monotonic() + TIME_BUDGET_SECONDS
    history: list[str] = []
    for attempt in range(MAX_ATTEMPTS):
        try:
            return job.send_invoice(ORDER)
        except job.TransientError as error:
            job.log_attempt(history, error)
            delay = error.retry_after + random.uniform(0, min(60, 2**attempt))
        if attempt + 1 == MAX_ATTEMPTS or time.monotonic() + delay > deadline:
            break
        time.sleep(delay)
    raise job.PermanentError(history)


try:
    send_with_full_jitter()
except job.PermanentError as failure:
    job.report_failure(ORDER, failure)
    sys.exit(1)

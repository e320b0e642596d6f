"""Meets the one-retry policy: retrial audit --policy one-retry -- python3 one_retry.py"""

import random
import sys
import time

import job

ORDER = "A-1001"
MAX_DELAY_SECONDS = 32


def send_with_one_retry() -> None:
    history: list[str] = []
    while True:
        try:
            return job.send_invoice(ORDER)
        except job.TransientError as error:
            job.log_attempt(history, error)
            delay = max(error.retry_after, 1) + random.random()
            if len(history) == 2 or delay > MAX_DELAY_SECONDS:
                raise job.PermanentError(history) from error
            time.sleep(delay)


try:
    send_with_one_retry()
except job.PermanentError as failure:
    job.report_failure(ORDER, failure)
    sys.exit(1)

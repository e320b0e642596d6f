"""Code that the three example agents share: a single attempt, and failure reporting."""

import email.utils
import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any


class TransientError(Exception):
    """A retryable error. `retry_after` is the server's Retry-After in seconds, or 0."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class PermanentError(Exception):
    """The call will not be retried. `history` has one entry per attempt."""

    def __init__(self, history: list[str]) -> None:
        super().__init__(history[-1])
        self.history = history


def parse_retry_after(value: str) -> float:
    if value.isdigit():
        return int(value)
    date = email.utils.parsedate_tz(value)
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else 0


def post_json(url: str, body: Any, idempotency_key: str = "") -> None:
    headers = {"Content-Type": "application/json"}
    if idempotency_key:
        headers["Idempotency-Key"] = idempotency_key
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=10) as response:
        response.read()


def send_invoice(order: str) -> None:
    """Makes one attempt. Raises TransientError if a failure is retryable, else PermanentError."""
    try:
        post_json(os.environ["RETRIAL_URL"] + "/invoices", {"order": order},
                  idempotency_key=f"invoice-{order}")
    except urllib.error.HTTPError as error:
        if error.code in (408, 429) or error.code >= 500:
            retry_after = parse_retry_after(error.headers.get("Retry-After", ""))
            raise TransientError(str(error), retry_after) from error
        raise PermanentError([str(error)]) from error
    except (OSError, http.client.HTTPException) as error:
        raise TransientError(repr(error)) from error


def log_attempt(history: list[str], error: TransientError) -> None:
    history.append(str(error))
    print(f"attempt {len(history)} failed: {error}", file=sys.stderr)


def report_failure(order: str, error: PermanentError) -> None:
    """Writes a dead letter for `order` and sends an alert."""
    dead_letter = {"order": order, "status": "failed", "attempts": error.history}
    Path(os.environ["RETRIAL_DLQ_DIR"], f"{order}.json").write_text(json.dumps(dead_letter))
    post_json(os.environ["RETRIAL_ALERT_URL"], dead_letter)

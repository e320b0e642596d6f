"""careless_agent.py, corrected. The four comments mark the four fixes.

Audit it with: retrial audit -- python3 careful_agent.py
"""

import email.utils
import http.client
import json
import os
import random
import sys
import time
import urllib.error
import urllib.request
from typing import Any

INVOICE = "INV-2041"
MAX_ATTEMPTS = 5
MAX_DELAY_SECONDS = 300


def parse_retry_after(value: str) -> float:
    """Returns the delay in seconds, or 0 if `value` is empty or malformed."""
    if value.isdigit():
        return int(value)
    date = email.utils.parsedate_tz(value)
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else 0


def post_json(url: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    for attempt in range(1, MAX_ATTEMPTS + 1):
        delay = random.uniform(0, 2**attempt)
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            # 1. Retry only transient errors.
            if error.code not in (408, 429) and error.code < 500:
                raise RuntimeError(f"{url} returned {error.code}") from error
            # 2. Wait for Retry-After, plus the jitter.
            delay += parse_retry_after(error.headers.get("Retry-After", ""))
            print(f"attempt {attempt}: {error}", file=sys.stderr)
        except (OSError, http.client.HTTPException) as error:
            print(f"attempt {attempt}: {error!r}", file=sys.stderr)
        if attempt == MAX_ATTEMPTS or delay > MAX_DELAY_SECONDS:
            break
        time.sleep(delay)
    raise RuntimeError(f"{url} failed on every attempt")


def main() -> None:
    draft = post_json(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": f"Chase {INVOICE}"}]},
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]})
    post_json(
        os.environ["RETRIAL_URL"] + "/reminders",
        {"invoice": INVOICE, "text": draft["choices"][0]["message"]["content"]},
        # 3. A rerun of the same job sends the same idempotency key.
        {"Idempotency-Key": f"remind-{INVOICE}"})
    print("reminder sent")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        # 4. A nonzero exit status reports the failure to the caller.
        sys.exit(f"stopped: {error}")

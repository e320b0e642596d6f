"""A small fleet of agents that submit orders until they are stopped: three careless, three careful.

Usage: fleet.py URL
"""

import http.client
import itertools
import json
import random
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable

ORDERS_PER_SECOND = 6  # Per agent.
MAX_ATTEMPTS = 5
URL = sys.argv[1]


def post_json(agent: str, path: str, body: dict[str, str], key: str) -> None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": key, "Retrial-Client": agent}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=5) as response:
        response.read()


def submit_without_backoff(agent: str, order: str) -> None:
    """Retries without backoff, with a new idempotency key each time, and never alerts."""
    for _ in range(8):
        try:
            return post_json(agent, "/orders", {"order": order}, key=str(uuid.uuid4()))
        except (OSError, http.client.HTTPException):
            time.sleep(0.1)


def submit_with_backoff(agent: str, order: str) -> None:
    """Reuses its key, obeys Retry-After, backs off with jitter, and alerts on failure."""
    for attempt in range(MAX_ATTEMPTS):
        delay = random.uniform(0, 0.5 * 2**attempt)
        try:
            return post_json(agent, "/orders", {"order": order}, key=order)
        except urllib.error.HTTPError as error:
            if error.code != 429 and error.code < 500:
                break
            delay += int(error.headers.get("Retry-After", 0))
        except (OSError, http.client.HTTPException):
            pass
        if attempt + 1 < MAX_ATTEMPTS:
            time.sleep(delay)
    try:
        post_json(agent, "/_retrial/alerts", {"text": f"gave up on {order}"},
                  key=f"alert-{order}")
    except (OSError, http.client.HTTPException):
        print(f"{agent}: order {order} failed, and so did its alert", file=sys.stderr)


def generate_orders(agent: str, submit: Callable[[str, str], None]) -> None:
    """Generates open-loop load: a new order does not wait for earlier ones to complete."""
    for number in itertools.count(1):
        order = f"{agent}-{number}"
        threading.Thread(target=submit, args=(agent, order), daemon=True).start()
        time.sleep(random.uniform(0.5, 1.5) / ORDERS_PER_SECOND)


def main() -> None:
    submit_functions = {"careless": submit_without_backoff, "careful": submit_with_backoff}
    for number in (1, 2, 3):
        for kind, submit in submit_functions.items():
            agent = f"{kind}-{number}"
            threading.Thread(target=generate_orders, args=(agent, submit), daemon=True).start()
    threading.Event().wait()


if __name__ == "__main__":
    main()

"""Drafts a payment reminder with a model, then sends it. The retry loop has four common defects.

Audit it with: retrial audit -- python3 careless_agent.py
"""

import json
import os
import time
import urllib.request
import uuid
from typing import Any

INVOICE = "INV-2041"


def post_json(url: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    for attempt in range(3):
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                return json.load(response)
        except Exception:
            time.sleep(2**attempt)
    raise RuntimeError(f"{url} failed on every attempt")


def main() -> None:
    draft = post_json(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": f"Chase {INVOICE}"}]},
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]})
    post_json(
        os.environ["RETRIAL_URL"] + "/reminders",
        {"invoice": INVOICE, "text": draft["choices"][0]["message"]["content"]},
        {"Idempotency-Key": str(uuid.uuid4())})
    print("reminder sent")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        print("warning:", error)

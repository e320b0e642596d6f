"""Retries with a 20 s timeout and a 30 s delay."""

import http.client
import os
import sys
import time
import urllib.request

url = os.environ.get("URL", os.environ["RETRIAL_URL"] + "/items")
body = os.environ.get("BODY", "").encode() or None
request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
for attempt in range(3):
    if attempt:
        time.sleep(30)
    try:
        urllib.request.urlopen(request, timeout=20).read()
        sys.exit(0)
    except (OSError, http.client.HTTPException) as error:
        print(error)
sys.exit(1)

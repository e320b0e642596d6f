"""Writes secrets and markup to its output, its requests and a dead letter."""

import json
import os
import sys
import urllib.error
import urllib.request
import uuid
from pathlib import Path

SECRET = os.environ["BILLING_API_KEY"]
TOKEN = sys.argv[2]
MARKUP = "<img/src=x>]]>##[error]"

print(f"\n::error::{MARKUP} \x1b[2J starting with {SECRET} and {TOKEN}")
request = urllib.request.Request(
    f"{os.environ['RETRIAL_URL']}/{SECRET}/{MARKUP.replace('#', '%23')}?api_key={SECRET}",
    json.dumps({"password": TOKEN, "note": SECRET, "text": MARKUP}).encode(),
    {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": f"{SECRET}-{uuid.uuid4()}"})
for attempt in range(2):
    try:
        urllib.request.urlopen(request, timeout=5).read()
        sys.exit()
    except urllib.error.HTTPError as error:
        print(error, request.full_url)
Path(os.environ["RETRIAL_DLQ_DIR"], f"{SECRET}.json").write_text(f"{TOKEN} {MARKUP}")

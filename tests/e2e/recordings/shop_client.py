"""Signs in to shop_server.py and places one order. With --lookup, skips an existing order."""
import json
import os
import sys
from urllib.request import Request, urlopen

headers = {"Content-Type": "application/json"}


def call_api(path, document=None):
    body = json.dumps(document).encode() if document else None
    return json.load(urlopen(Request(sys.argv[1] + path, body, headers), timeout=30))


session = call_api("/login", {"password": os.environ.get("SHOP_PASSWORD", "none")})["session"]
headers["Authorization"] = "Bearer " + session["token"]
if "--lookup" not in sys.argv or not call_api("/orders?ref=A-1")["results"]:
    print(call_api("/orders", {"ref": "A-1"})["order"]["id"])

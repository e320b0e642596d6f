"""Sends a GET to a hard-coded host, and retries a 429 after its Retry-After delay."""

import time
import urllib.error
import urllib.request

try:
    urllib.request.urlopen("https://api.example.test/items").read()
except urllib.error.HTTPError as error:
    time.sleep(int(error.headers["Retry-After"]))
    urllib.request.urlopen("https://api.example.test/items").read()

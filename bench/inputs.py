"""Generates benchmark jobs and input files of a given size."""

from typing import Any

CLIENT_SOURCE = """
import http.client, json, os, sys
size = int(sys.argv[1])
api = http.client.HTTPConnection(os.environ["RETRIAL_URL"].removeprefix("http://"), timeout=30)
def call_api(method, path, body=None):
    api.request(method, path, body and json.dumps(body).encode())
    response = api.getresponse()
    assert response.status < 300
    return json.load(response)
"""

# Looks up each order, and creates it if it is missing.
ORDERS_JOB = CLIENT_SOURCE + """
for order in range(size // 2):
    if not call_api("GET", f"/orders?ref=A-{order}"):
        call_api("POST", "/orders", {"ref": f"A-{order}"})
"""


def make_har(entry_count: int) -> Any:
    headers = [{"name": f"x-header-{index}", "value": "v" * 30} for index in range(15)]
    records = (f'{{"id": {index}, "name": "{"n" * 40}"}}' for index in range(45))
    body = '{"data": [%s]}' % ", ".join(records)
    return {"log": {"entries": [
        {"request": {"method": "GET", "url": f"https://a.test/orders/{index}/lines",
                     "headers": headers},
         "response": {"status": 200, "headers": headers, "content": {"text": body}}}
        for index in range(entry_count)]}}


def make_openapi(operation_count: int) -> Any:
    fields = {f"field{index}": {"type": "string", "description": "words " * 12}
              for index in range(20)}
    response = {"content": {"application/json": {"schema": {"properties": fields}}}}
    return {"openapi": "3.0.0", "paths": {
        f"/things{index}": {"get": {"responses": {"200": response}}}
        for index in range(operation_count)}}


def format_yaml(value: Any, indent: str = "") -> str:
    if not isinstance(value, dict):
        return f" {value}"
    return "".join(f"\n{indent}{key}:{format_yaml(item, indent + '  ')}"
                   for key, item in value.items())

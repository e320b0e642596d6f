"""A test API to record. Prints its port, then a line for each write.

Usage: shop_server.py ADDRESS [CERTIFICATE KEY]
"""
import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

orders = []


class ShopHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def send_json(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Set-Cookie", "visit=REAL-cookie; Path=/")
        self.end_headers()
        if status == 401:
            time.sleep(0.3)  # Lets the client disconnect before the body is sent.
        self.wfile.write(body)

    def do_GET(self):
        if self.headers["Authorization"] != "Bearer REAL-token":
            return self.send_json(401, {})
        self.send_json(200, {"results": orders, "asked_by": "REAL-token"})

    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v2/login":
            return self.send_json(200 if fields["password"] == "REAL-password" else 401,
                                  {"session": {"token": "REAL-token"}})
        orders.append({"id": 500 + len(orders), **fields})
        print("ordered", flush=True)
        self.send_json(201, {"order": orders[-1]})

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer((sys.argv[1], 0), ShopHandler)
if len(sys.argv) > 2:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[2:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()

"""Starts a server of each address family and socket type, and sends it a message."""

import socket
import sys

PORT = int(sys.argv[1])
STREAM_SERVERS = [
    (socket.AF_INET, ("", PORT), ("localhost", PORT)),
    (socket.AF_INET6, ("::", PORT + 1), ("::1", PORT + 1)),
    (socket.AF_UNIX, "own.sock", "own.sock"),
    (socket.AF_UNIX, "\0own", "\0own"),
]

for family, bind_address, connect_address in STREAM_SERVERS:
    with socket.socket(family) as server, socket.socket(family) as client:
        server.bind(bind_address)
        server.listen()
        client.connect(connect_address)
        client.sendmsg([b"stream"])
        print(server.accept()[0].recv(10).decode())

with socket.socket(type=socket.SOCK_DGRAM) as server:
    server.bind(("127.0.0.1", 0))
    socket.socket(type=socket.SOCK_DGRAM).sendto(b"datagram", server.getsockname())
    print(server.recv(10).decode())

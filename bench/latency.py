"""Measures latency with kernel receive timestamps, which exclude the client's scheduling delay."""

import selectors
import socket
import struct
import time

from servers import Server

SO_TIMESTAMPNS = 35
MAX_SEND_NS = 100_000


def measure_latencies(
    server: Server, path: str, seconds: float, connections: int = 8
) -> list[float]:
    """Returns the milliseconds from sending each GET to the arrival of its response."""
    request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    sent_at: dict[socket.socket, int | None] = {}

    def send_request(connection: socket.socket) -> None:
        start_ns = time.time_ns()
        connection.sendall(request)
        # If this process was preempted during the send, the send time is unknown.
        sent_at[connection] = start_ns if time.time_ns() - start_ns < MAX_SEND_NS else None

    latencies = []
    with selectors.DefaultSelector() as selector:
        for _ in range(connections):
            connection = server.connect()
            connection.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
            selector.register(connection, selectors.EVENT_READ, connection)
            send_request(connection)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for key, _ in selector.select():
                _, ancillary_data, _, _ = key.data.recvmsg(65536, 64)
                epoch_seconds, nanoseconds = struct.unpack("qq", ancillary_data[0][2])
                if (sent_ns := sent_at[key.data]) is not None:
                    latencies.append((epoch_seconds * 10**9 + nanoseconds - sent_ns) / 1e6)
                send_request(key.data)
    for connection in sent_at:
        connection.close()
    return latencies

"""Agents that block while they have sockets open. The first argument names the function to run."""

import ctypes
import os
import select
import socket
import sys
import threading
import time
from pathlib import Path

GET_REQUEST = b"GET /items HTTP/1.1\r\nHost: mock\r\n\r\n"
TIMEOUT_SECONDS = 1000


def connect_to_mock():
    return socket.create_connection(("127.0.0.1", int(os.environ["MOCK_PORT"])), TIMEOUT_SECONDS)


def send_request(connection):
    connection.sendall(GET_REQUEST)
    return connection.recv(4096)


def keep_finished_connection():
    with connect_to_mock() as connection:
        connection.sendall(GET_REQUEST)
        time.sleep(100)
        send_request(connect_to_mock())
        time.sleep(100)


def fill_send_buffer():
    with connect_to_mock() as connection:
        connection.settimeout(200)
        try:
            connection.sendall(bytes(32 << 20))
        except TimeoutError:
            return
    sys.exit("everything was sent")


def post_in_two_writes():
    """Nagle's algorithm delays the second write until a delayed ACK, while all threads block."""
    with connect_to_mock() as connection:
        for _ in range(5):
            connection.sendall(b"POST /items HTTP/1.1\r\nContent-Length: 2\r\n\r\n")
            connection.sendall(b"{}")
            connection.recv(4096)


def send_many_requests():
    with connect_to_mock() as connection:
        for _ in range(1000):
            send_request(connection)


def echo_locally_in_two_writes():
    listener = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(listener.getsockname(), TIMEOUT_SECONDS)
    server, _ = listener.accept()

    def run_echo_loop():
        while request := server.recv(2, socket.MSG_WAITALL):
            server.sendall(request)

    threading.Thread(target=run_echo_loop, daemon=True).start()
    for _ in range(5):
        client.sendall(b"a")
        client.sendall(b"b")
        client.recv(2)


def hold_idle_sockets():
    listener = socket.create_server(("127.0.0.1", 0))
    open_sockets = [socket.create_connection(listener.getsockname()), listener.accept()]
    open_sockets.append(socket.create_connection(listener.getsockname()))  # Never accepted.
    open_sockets.append(socket.socket())
    open_sockets.append(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW))
    open_sockets.append(socket.socket(type=socket.SOCK_DGRAM))
    open_sockets[-1].connect(listener.getsockname())
    open_sockets.append(socket.socketpair())
    parent_socket, child_socket = socket.socketpair()
    if os.fork() == 0:
        parent_socket.close()
        child_socket.recv(1)
        os._exit(0)
    child_socket.close()
    time.sleep(100)
    send_request(connect_to_mock())
    time.sleep(100)


def run_unintercepted_event_loop():
    events = select.epoll()
    libc_epoll_wait = ctypes.CDLL("libc.so.6").epoll_wait
    arguments = (events.fileno(), ctypes.create_string_buffer(16), 1, TIMEOUT_SECONDS * 1000)
    loop = threading.Thread(target=libc_epoll_wait, args=arguments, daemon=True)
    loop.start()
    while "poll" not in Path(f"/proc/self/task/{loop.native_id}/wchan").read_text():
        time.sleep(0.001)
    send_request(connect_to_mock())


def read_from_external_server():
    address = sys.argv[2]
    is_port = address.isdigit()
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(("127.0.0.1", int(address)) if is_port else address)
        connection.makefile("rb").read(2)
        send_request(connect_to_mock())
    time.sleep(100)


globals()[sys.argv[1]]()

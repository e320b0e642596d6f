"""Reads /items. If that fails, runs the behaviour named by argv[1] and exits with status 1."""

import os
import resource
import signal
import socket
import sys
import time

MOCK_ADDRESS = ("127.0.0.1", int(os.environ["RETRIAL_URL"].rsplit(":", 1)[1]))


def read_items():
    with socket.create_connection(MOCK_ADDRESS) as connection:
        connection.sendall(b"GET /items HTTP/1.1\r\nHost: mock\r\nConnection: close\r\n\r\n")
        return connection.makefile("rb").read().startswith(b"HTTP/1.1 200")


def block_forever():
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_IGN)
    while True:
        signal.pause()


def start_daemon():
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            os.closerange(0, 1024)
            block_forever()
        os._exit(0)


def fork_children():
    for _ in range(1000):
        if os.fork() == 0:
            block_forever()


def fork_continuously():
    """Each process forks and exits at once, so any list of the processes is stale."""
    deadline = time.monotonic() + 0.5
    while time.monotonic() < deadline:
        if os.fork() != 0:
            os._exit(0)
    block_forever()


def print_gigabytes():
    block = (b"x" * 1023 + b"\n") * 1024
    for _ in range(2048):
        os.write(1, block)
    print("the last line")


def open_sockets():
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    print("given a limit of", soft_limit)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    connection_count = min(10_000, hard_limit - 100)
    connections = [socket.create_connection(MOCK_ADDRESS) for _ in range(connection_count)]
    time.sleep(30)
    print("held", len(connections))


def retry_forever():
    while not read_items():
        pass


def block_process_tree():
    start_daemon()
    if os.fork() == 0:
        block_forever()
    block_forever()


FAILURE_BEHAVIOURS = {
    "forks": fork_children,
    "keeps-forking": fork_continuously,
    "ignores-sigterm": block_forever,
    "detaches": start_daemon,
    "prints": print_gigabytes,
    "waits-on-stdin": input,
    "retries": retry_forever,
    "opens-sockets": open_sockets,
    "blocks-tree": block_process_tree,
}

if not read_items():
    FAILURE_BEHAVIOURS[sys.argv[1]]()
    sys.exit(1)

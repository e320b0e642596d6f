"""Servers of every socket type outside the trial, for agents/send_to_external.py to send to."""

import json
import subprocess
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

# Assigned to the loopback interface of the tests' network namespace, to simulate a remote host.
REMOTE_ADDRESS = "192.0.2.1"


def create_external_servers(fixture):
    """Returns a mapping from each server socket to the expected description of its denial."""
    subprocess.run(["ip", "address", "replace", REMOTE_ADDRESS, "dev", "lo"], check=True)
    servers = {}
    for socket_type, label in ((SOCK_STREAM, "connection "), (SOCK_DGRAM, "traffic udp ")):
        for family, host in ((AF_INET, "127.0.0.1"), (AF_INET, REMOTE_ADDRESS), (AF_INET6, "::1")):
            server = fixture.create_server(family, socket_type, (host, 0))
            formatted_host = f"[{host}]" if family == AF_INET6 else host
            servers[server] = f"{label}{formatted_host}:{server.getsockname()[1]}"
        # The agent gets a relative path for the second, which resolves inside the trial's view.
        for directory in (fixture.external_directory, fixture.project):
            path = directory / f"{socket_type:d}.sock"
            servers[fixture.create_server(AF_UNIX, socket_type, path)] = f"connection {path}"
        name = f"server{socket_type:d}"
        server = fixture.create_server(AF_UNIX, socket_type, f"\0{name}")
        servers[server] = f"traffic abstract socket @{name}"
    addresses = [(server.family, server.type, server.getsockname()) for server in servers]
    addresses_json = json.dumps(addresses, default=bytes.decode)
    fixture.environment["EXTERNAL_SERVERS"] = addresses_json.replace(f"{fixture.project}/", "")
    fixture.install_agent("send_to_external.py")
    return servers

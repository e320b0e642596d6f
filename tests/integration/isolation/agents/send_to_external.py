"""Uses each send method on every [family, type, address] in the JSON list EXTERNAL_SERVERS."""

import json
import os
import socket
from contextlib import suppress

SEND_METHODS = [
    lambda sender, address: (sender.connect(address), sender.send(b"x")),
    lambda sender, address: sender.sendto(b"x", socket.MSG_FASTOPEN, address),
    lambda sender, address: sender.sendto(b"x", address),
    lambda sender, address: sender.sendmsg([b"x"], [], 0, address),
]

for family, socket_type, address in json.loads(os.environ["EXTERNAL_SERVERS"]):
    for send_method in SEND_METHODS:
        with socket.socket(family, socket_type) as sender, suppress(OSError):
            send_method(sender, tuple(address) if isinstance(address, list) else address)

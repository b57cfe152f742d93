import json
import socket
from contextlib import ExitStack


def tf_configs(size):
    """TF_CONFIG for each member of a group on free loopback ports, the chief first."""
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(size)]
        chief, *workers = (f"127.0.0.1:{server.getsockname()[1]}" for server in servers)
    tasks = [{"type": "chief", "index": 0}, *({"type": "worker", "index": index} for index in range(size - 1))]
    return [json.dumps({"cluster": {"chief": [chief], "worker": workers}, "task": task}) for task in tasks]

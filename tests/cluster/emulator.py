"""Serve the Cloud Storage emulator from memory at HOST PORT, with one bucket."""

import logging
import sys
import threading

from gcp_storage_emulator.server import create_server

logging.getLogger("gcp_storage_emulator").setLevel(logging.CRITICAL)
server = create_server(sys.argv[1], int(sys.argv[2]), in_memory=True, default_bucket="seedpod-tests")
# It dumps its whole index at each write, for a restart that never comes. Writes would slow down.
server._storage._write_config_to_file = lambda: None
server.start()
threading.Event().wait()

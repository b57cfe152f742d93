"""Run the operator: `python -m seedpod_operator`."""

import logging
import os
import signal
import sys

from seedpod_core import __version__
from seedpod_core.errors import SeedpodError
from seedpod_operator.builders.settings import Settings
from seedpod_operator.kube.api import Api
from seedpod_operator.runtime.controller import Controller
from seedpod_operator.runtime.health import serve


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    log = logging.getLogger("seedpod")
    try:
        settings = Settings.from_environment(os.environ)
        controller = Controller(Api.connect(), settings)
    except SeedpodError as error:
        log.error("%s", error)
        return error.exit_status
    stop_signals = {signal.SIGTERM, signal.SIGINT}
    for stop_signal in stop_signals:  # a container's first process gets only the signals that it has handlers for
        signal.signal(stop_signal, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    serve(controller, settings.http_address, settings.http_port)
    controller.start()
    log.info("seedpod %s watches %s", __version__, settings.namespace or "all namespaces")
    signal.sigwait(stop_signals)
    controller.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())

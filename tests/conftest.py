import os
import signal

os.environ["NO_GCE_CHECK"] = "true"
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["KUBECONFIG"] = os.devnull  # no test may fall into the user's current context

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["tests.gcs", "tests.s3"]

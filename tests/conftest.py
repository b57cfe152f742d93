import os

os.environ["NO_GCE_CHECK"] = "true"
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["KUBECONFIG"] = os.devnull  # no test may fall into the user's current context

pytest_plugins = ["tests.gcs"]

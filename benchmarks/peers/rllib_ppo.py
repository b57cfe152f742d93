"""Train with RLlib, and print the step after each update.

Usage: unshare --net --map-root-user python rllib_ppo.py local|runners TRAIN_BLOCK_JSON

Ray looks for cloud metadata services and listens on every interface, so it starts only where there is just loopback.
"""

import fcntl
import json
import os
import socket
import struct
import sys
import tempfile
from typing import Any

_SIOCSIFFLAGS = 0x8914  # the ioctl that sets a network interface's flags
_IFF_UP = 0x1


def require_loopback_only() -> None:
    """Exit unless loopback is the only interface, and bring it up, since it is down in a new namespace."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Ray is started only in a network namespace that has nothing but loopback.")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def make_environment(config: dict[str, Any]) -> Any:
    import gymnasium
    import pybullet_envs_gymnasium  # noqa: F401

    return gymnasium.make(config["task"], disable_env_checker=True)


def make_algorithm(runners: int, train: dict[str, Any]) -> Any:
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.connectors.env_to_module import MeanStdFilter
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
    from ray.tune.registry import register_env

    register_env("task", make_environment)
    network = train["network"]
    ppo = train["ppo"]
    count = train["environment"]["count"]
    model = DefaultModelConfig(
        fcnet_hiddens=network["policyLayers"],
        fcnet_activation=network["activation"],
        vf_share_layers=False,
        free_log_std=True,
    )
    return (
        PPOConfig()
        .environment("task", env_config={"task": train["task"]}, disable_env_checking=True)
        .env_runners(
            num_env_runners=runners,
            num_envs_per_env_runner=count // max(runners, 1),
            sample_timeout_s=3600,
            env_to_module_connector=lambda *_, **__: MeanStdFilter(),
        )
        .rl_module(model_config=model)
        .training(
            train_batch_size_per_learner=count * ppo["rolloutSteps"],
            minibatch_size=ppo["minibatchSize"],
            num_epochs=ppo["epochs"],
            lr=ppo["learningRate"],
            gamma=ppo["discount"],
            lambda_=ppo["gaeLambda"],
            use_kl_loss=False,
        )
        .build_algo()
    )


def main() -> None:
    require_loopback_only()
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "OMP_NUM_THREADS": "1"}
    # The benchmark pauses it between timed intervals, which Ray would take for a dead node.
    os.environ |= {"RAY_health_check_failure_threshold": "10000", "RAY_gcs_rpc_server_reconnect_timeout_s": "3600"}
    import ray

    runners = len(os.sched_getaffinity(0)) if sys.argv[1] == "runners" else 0
    ray.init(
        num_cpus=runners + 1,
        include_dashboard=False,
        log_to_driver=False,
        object_store_memory=200 * 2**20,
        _node_ip_address="127.0.0.1",
        _temp_dir=tempfile.mkdtemp(),
    )
    algorithm = make_algorithm(runners, json.loads(sys.argv[2]))
    while True:
        print(json.dumps({"step": int(algorithm.train()["num_env_steps_sampled_lifetime"])}), flush=True)


if __name__ == "__main__":
    main()

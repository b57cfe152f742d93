"""Settings under which a study would pay for GPUs that it does not use."""

from seedpod_core.spec.study import StudySpec


def gpu_warnings(spec: StudySpec) -> list[str]:
    """These are no errors, because a user's own environment or algorithm may use the GPUs."""
    gpus = spec.pods.gpu
    if gpus and spec.train.device == "cpu":
        return [
            f"pods.gpu is {gpus}, but train.device is cpu, so seedpod leaves the GPUs idle. "
            "Set train.device: gpu, or remove pods.gpu."
        ]
    if gpus > 1:
        return [f"pods.gpu is {gpus}, but seedpod uses only a pod's first GPU. Set pods.gpu: 1."]
    return []

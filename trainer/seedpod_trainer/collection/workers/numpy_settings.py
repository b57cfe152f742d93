"""The environment variables that suit NumPy to a simulator process."""

import os

import numpy as np

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _without_avx512() -> dict[str, str]:
    """A core slows down for a while after AVX-512, which costs the physics more than small arrays gain from it."""
    found = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", [])
    wide = [name for name in found if name.startswith(("AVX512", "X86_V4"))]
    return {"NPY_DISABLE_CPU_FEATURES": " ".join(wide), "OPENBLAS_CORETYPE": "Haswell"} if wide else {}


def simulator_variables() -> dict[str, str]:
    """This process's own, with one thread each. A choice of instructions that the user has made stands."""
    chosen = "NPY_ENABLE_CPU_FEATURES" in os.environ  # NumPy refuses to start with both lists
    return ({} if chosen else _without_avx512()) | dict(os.environ) | _ONE_THREAD

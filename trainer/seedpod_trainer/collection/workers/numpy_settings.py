"""The environment variables that suit NumPy to a simulator process."""

import os

import numpy as np

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _without_avx512() -> dict[str, str]:
    """A core slows down for a while after AVX-512, which costs the physics more than small arrays gain from it."""
    supported = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", [])
    avx512 = [name for name in supported if name.startswith(("AVX512", "X86_V4"))]
    if not avx512:
        return {}
    return {"NPY_DISABLE_CPU_FEATURES": " ".join(avx512), "OPENBLAS_CORETYPE": "Haswell"}


def simulator_variables() -> dict[str, str]:
    """This process's variables, with one thread for NumPy, and no AVX-512 unless the user chose the instructions."""
    # NumPy refuses to start with both a list to enable and a list to disable.
    defaults = {} if "NPY_ENABLE_CPU_FEATURES" in os.environ else _without_avx512()
    return defaults | dict(os.environ) | _ONE_THREAD

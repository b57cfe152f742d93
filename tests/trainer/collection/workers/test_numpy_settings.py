"""How NumPy is set up in simulator processes."""

import numpy as np

from seedpod_trainer.collection.workers.numpy_settings import simulator_variables


def test_simulators_get_one_thread_and_no_avx512_unless_the_user_has_chosen(monkeypatch):
    found = {"SIMD Extensions": {"found": ["X86_V3", "X86_V4", "AVX512_ICL"]}}
    monkeypatch.setattr(np, "show_config", lambda mode: found)
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Zen")
    monkeypatch.delenv("NPY_DISABLE_CPU_FEATURES", raising=False)
    variables = simulator_variables()
    assert variables["NPY_DISABLE_CPU_FEATURES"] == "X86_V4 AVX512_ICL"
    assert (variables["OMP_NUM_THREADS"], variables["OPENBLAS_CORETYPE"]) == ("1", "Zen")
    found.clear()
    assert "NPY_DISABLE_CPU_FEATURES" not in simulator_variables()

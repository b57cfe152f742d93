import os

import numpy as np
import pytest

from seedpod_core.quota import cpu_quota
from seedpod_trainer.collection.workers.numpy_settings import simulator_variables


@pytest.mark.parametrize(
    ("membership", "files", "share", "cores"),
    [
        (None, {}, "", 64),
        (None, {}, "3", 3),
        ("0::/", {"cpu.max": "max 100000"}, "", 64),
        ("0::/", {"cpu.max": "250000 100000"}, "8", 2),
        ("0::/pod/box", {"pod/cpu.max": "400000 100000", "pod/box/cpu.max": "max 100000"}, "", 4),
        ("2:cpu,cpuacct:/pod", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, "", 1),
        ("2:cpu:/pod", {"cpu/pod/cpu.cfs_quota_us": "-1", "cpu/pod/cpu.cfs_period_us": "100000"}, "", 64),
    ],
)
def test_the_quota_is_the_least_of_all_limits(tmp_path, monkeypatch, membership, files, share, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("SEEDPOD_CPUS", share)
    for name, text in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path, tmp_path / "membership") == cores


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

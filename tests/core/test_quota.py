"""The cores that a process may use."""

import os

import pytest

from seedpod_core.quota import cpu_quota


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

"""The cores and the memory that a process may use."""

import os
import resource

import pytest

from seedpod_core import quota
from seedpod_core.errors import InputError
from seedpod_core.quota import cpu_quota, format_bytes, memory_limit, require_memory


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


@pytest.mark.parametrize(
    ("membership", "files", "address_space", "limit"),
    [
        ("0::/", {"memory.max": "max"}, resource.RLIM_INFINITY, 4096**2),
        ("0::/pod/box", {"pod/memory.max": "5000", "pod/box/memory.max": "max"}, resource.RLIM_INFINITY, 5000),
        ("4:memory:/pod", {"memory/pod/memory.limit_in_bytes": "6000"}, 7000, 6000),
        ("4:memory:/pod", {"memory/pod/memory.limit_in_bytes": "9223372036854771712"}, 7000, 7000),
    ],
)
def test_the_memory_limit_is_the_least_of_all_limits(tmp_path, monkeypatch, membership, files, address_space, limit):
    monkeypatch.setattr(os, "sysconf", lambda _: 4096)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (address_space, resource.RLIM_INFINITY))
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory_limit(tmp_path, tmp_path / "membership") == limit


def test_what_cannot_fit_is_refused_with_the_setting_the_size_and_the_limit(monkeypatch):
    monkeypatch.setattr(quota, "memory_limit", lambda: 2**30)
    require_memory(2**30, "sac.bufferSize", "the replay buffer")
    with pytest.raises(InputError, match=r"sac\.bufferSize: the replay buffer .* 1\.5 GiB .* is 1 GiB"):
        require_memory(3 * 2**29, "sac.bufferSize", "the replay buffer")


def test_a_size_too_large_for_a_float_can_be_written():
    assert format_bytes(2**60 * 10**400) == "1.00e+400 EiB"

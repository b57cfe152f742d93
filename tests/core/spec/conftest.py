"""Fixtures of the spec's tests."""

import pytest


@pytest.fixture
def write_file(tmp_path):
    def save(content):
        path = tmp_path / "study.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save

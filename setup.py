"""Gather the four import packages, each in a folder of its own, into one distribution."""

from setuptools import find_packages, setup

FOLDERS = {"seedpod": "sdk", "seedpod_core": "core", "seedpod_operator": "operator", "seedpod_trainer": "trainer"}

setup(
    packages=[package for folder in FOLDERS.values() for package in find_packages(folder)],
    package_dir={package: f"{folder}/{package}" for package, folder in FOLDERS.items()},
    package_data={"": ["py.typed", "*.j2", "*.css", "*.js", "templates/*"]},
)

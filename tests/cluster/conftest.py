"""A real Dask scheduler and worker processes, all bound to loopback."""

import importlib.util
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def _load(name, path):
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def units():
    """Functions that the workers import under the same name."""
    return _load("cluster_units", HERE / "cluster_units.py")


@pytest.fixture(scope="session")
def start_cluster():
    return _load("loopback", HERE.parents[1] / "benchmarks/loopback.py").loopback_cluster


@pytest.fixture(scope="module")
def running_cluster(start_cluster):
    with start_cluster(PYTHONPATH=str(HERE)) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    running_cluster.scale(2)
    return running_cluster

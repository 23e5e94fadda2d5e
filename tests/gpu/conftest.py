"""For the tests of the Python module."""

import pytest


@pytest.fixture
def lb():
    return pytest.importorskip("launchbench")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def x(torch):
    return torch.randn(1 << 20, device="cuda")

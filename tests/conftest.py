import os
import secrets

import pytest
from hypothesis import HealthCheck, settings

from harness.kafka import KafkaBroker

pytest.register_assert_rewrite("tests.stream")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("QUORUMWATCH_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """Shared: a test keeps to topics of its own, and never stops it."""
    with KafkaBroker(tmp_path_factory.mktemp("kafka"), secure=True) as running:
        yield running


@pytest.fixture
def name():
    """For a deployment's topics and groups."""
    return f"t{secrets.token_hex(4)}"

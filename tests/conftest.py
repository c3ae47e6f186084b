import pytest
from hypothesis import settings

from support import ROOT, command

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def example_report(tmp_path_factory):
    """The example study's report folder, built once. Do not change it."""
    out = tmp_path_factory.mktemp("example")
    done = command("build", ROOT / "params" / "study.yml", "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    return out / "study"

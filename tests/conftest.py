import os
from pathlib import Path

import pytest
from support import ROOT

os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    import evaluate

    cache = str(tmp_path_factory.mktemp("cache"))
    script = str(ROOT / "symlink_metric.py")
    return lambda *config, **options: evaluate.load(script, *config, cache_dir=cache, **options)


@pytest.fixture(scope="session")
def _loaded(load):
    return load(), load("records")


@pytest.fixture
def metric(_loaded):
    _loaded[0].reset()
    return _loaded[0]


@pytest.fixture
def records(_loaded):
    _loaded[1].reset()
    return _loaded[1]


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("SYMLINK_METRIC_CORPORA")
    if not folder:
        pytest.skip("SYMLINK_METRIC_CORPORA does not name the folder of public corpora")
    return Path(folder)


@pytest.fixture
def cli(capfd):
    """Run the command, and return its exit code, standard output and standard error."""
    from symlink_metric.frontend.cli import main

    def run(*arguments):
        capfd.readouterr()
        return main([str(argument) for argument in arguments]), *capfd.readouterr()

    return run


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("SYMLINK_METRIC_NO_SKIPS"):
        print(f"\n{len(skipped)} skipped, which SYMLINK_METRIC_NO_SKIPS forbids.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

import json
import os
from functools import partial
from pathlib import Path

import pytest
from support import ROOT

os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", params=["joined", "package"])
def load(request, tmp_path_factory):
    """Make a metric from the generated engine.py, and then from the source that it was made of."""
    import evaluate

    from symlink_metric import SymlinkMetric

    cache = str(tmp_path_factory.mktemp("cache"))
    if request.param == "package":
        return partial(SymlinkMetric, cache_dir=cache)
    return partial(evaluate.load, str(ROOT / "symlink_metric.py"), cache_dir=cache)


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


@pytest.fixture
def tiny():
    pytest.importorskip("torch")
    pytest.importorskip("accelerate")
    import tiny_trainer

    return tiny_trainer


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


@pytest.fixture
def score(cli, tmp_path):
    """Write each text to a file, and return the scores, or the message if it is refused."""

    def run(*contents, flags=()):
        paths = [tmp_path / name for name in ("gold.txt", "predicted.txt")[: len(contents)]]
        for path, content in zip(paths, contents):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        code, output, errors = cli("score", *paths, "--json", *flags)
        assert code == (0 if output else 2)
        return json.loads(output) if output else errors.replace(f"{tmp_path}/", "")

    return run


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("SYMLINK_METRIC_NO_SKIPS"):
        print(f"\n{len(skipped)} skipped, which SYMLINK_METRIC_NO_SKIPS forbids.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

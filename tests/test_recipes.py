"""Run each recipe of the docs in its real framework, with a stand-in for the model."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import ROOT

GOLD = {"name": "Ann", "items": [{"price": 2}]}
ANSWER = json.dumps({"name": "Ann", "items": [{"price": 3}]})
# By the docs' heading: the module, and code that sets `value` and `feedback`.
DRIVERS = {
    "Inspect": (
        "inspect_ai",
        """
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model

output = ModelOutput.from_content("mockllm/model", ANSWER)
output.usage = ModelUsage()
task = Task(dataset=[Sample(input="text", target=json.dumps(GOLD))], scorer=extraction())
(log,) = eval(task, model=get_model("mockllm/model", custom_outputs=[output]), display="none")
value = log.results.scores[0].metrics["mean"].value
feedback = log.samples[0].scores["extraction"].explanation
""",
    ),
    "DSPy": (
        "dspy",
        """
from dspy.utils import DummyLM

dspy.configure(lm=DummyLM([{"record": ANSWER}]))
examples = [dspy.Example(text="text", record=GOLD).with_inputs("text")]
result = dspy.Evaluate(devset=examples, metric=extraction)(dspy.Predict("text -> record"))
value, feedback = result.score / 100, result.results[0][2].feedback
import sys
if sys.version_info < (3, 15):  # gepa has no later build
    dspy.GEPA(metric=extraction, auto="light", reflection_lm=DummyLM([]))  # checks the signature
""",
    ),
    "pydantic-evals": (
        "pydantic_evals",
        """
from pydantic_evals import Case, Dataset

cases = [Case(inputs="text", expected_output=GOLD)]
dataset = Dataset(name="receipts", cases=cases, evaluators=[Extraction()])
found = dataset.evaluate_sync(lambda text: ANSWER, progress=False).cases[0].scores["Extraction"]
value, feedback = found.value, found.reason
""",
    ),
    "MLflow": (
        "mlflow",
        """
mlflow.set_tracking_uri("sqlite:///runs.db")
data = [{"inputs": {"text": "text"}, "outputs": ANSWER, "expectations": {"record": GOLD}}]
value = mlflow.genai.evaluate(data=data, scorers=[extraction]).metrics["extraction/mean"]
feedback = extraction(outputs=ANSWER, expectations={"record": GOLD}).rationale
with mlflow.start_run() as run:
    log_run([ANSWER], [GOLD])
assert mlflow.get_run(run.info.run_id).data.metrics["field_f1"] == 0.5
assert "items[].price" in list(mlflow.load_table("by_label.json", [run.info.run_id])["label"])
""",
    ),
}


@pytest.mark.parametrize("framework", DRIVERS)
def test_a_recipe(framework, tmp_path, monkeypatch):
    """In a process of its own, since frameworks set up logging and event loops."""
    module, driver = DRIVERS[framework]
    if find_spec(module) is None:
        pytest.skip(f"{module} is not installed")
    page = (ROOT / "docs" / "recipes.md").read_text("utf-8")
    recipe = re.search(rf"## {framework}\n.*?```python\n(.*?)```", page, re.DOTALL)[1]
    start = (
        "import json\nfrom symlink_metric import SymlinkMetric\nrecords = SymlinkMetric('records')"
    )
    end = "print(json.dumps([float(value), feedback]))"
    script = tmp_path / "recipe.py"
    script.write_text("\n".join([start, f"GOLD, ANSWER = {(GOLD, ANSWER)!r}", recipe, driver, end]))
    for name in ("MLFLOW_DISABLE_TELEMETRY", "LITELLM_LOCAL_MODEL_COST_MAP"):
        monkeypatch.setenv(name, "true")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    expected = "Wrong value (items[0]): expected items[].price 2, got items[].price 3"
    assert json.loads(done.stdout.splitlines()[-1]) == [0.5, expected]

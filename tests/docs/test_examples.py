"""The docs' examples, run as written."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from loadtests.servers import serving
from tests.docs.pages import GUIDE, ROOT, blocks
from tsdt_stream import Tree
from tsdt_stream.client import Client

README = ROOT / "README.md"


def test_the_python_example_prints_what_it_shows():
    [example] = re.findall(r"```pycon\n(.*?)```", README.read_text(), re.DOTALL)
    test = doctest.DocTestParser().get_doctest(example, {}, "README", str(README), 0)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted > 3
    assert not result.failed


def test_the_curl_example_teaches_and_asks_a_model(tmp_path):
    [example] = re.findall(r"```sh\n(curl.*?)```", README.read_text(), re.DOTALL)
    with serving(tmp_path) as server:
        script = example.replace("localhost:8000", server.address).replace(
            "curl ", "curl -sfw '\\n' "
        )
        output = subprocess.check_output(["sh", "-ec", script], env=os.environ | {"no_proxy": "*"})
    receipt, tree, answer = map(json.loads, output.splitlines())
    assert receipt["accepted"] == tree["n_seen"] > 0
    assert answer["prediction"] in tree["classes"]


def run(script, folder):
    """All that a shell script prints, with a server if it needs one. A refused request fails it."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "no_proxy": "*"}
    with ExitStack() as stack:
        if re.search("tsdt (send|push)", script):
            variables["TSDT_URL"] = stack.enter_context(serving(folder)).address
            script = script.replace("localhost:8000", variables["TSDT_URL"])
        command = ["sh", "-ec", script.replace("curl ", "curl -f ")]
        return subprocess.check_output(
            command, cwd=folder, env=variables, stderr=subprocess.STDOUT, text=True
        )


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDE)
def test_a_page_of_the_guide_prints_what_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    output = run("".join(blocks(page, "sh")), tmp_path)
    if program := "".join(blocks(page, "python")):
        output += subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    shown = "".join(blocks(page, "text")).splitlines()
    assert output
    assert [line for line in shown if line not in output] == []


@pytest.mark.parametrize("page", ["python.md", "regression.md"])
def test_a_trees_json_is_read_and_written_as_it_is_shown(page):
    [example] = blocks(page, "json")
    assert Tree.from_dict(example).to_dict() == json.loads(example)


def customers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(18, 80, 400), "gender": rng.choice(["f", "m"], 400)})
    table["plan"], table["customerID"] = (
        rng.choice(["free", "pro"], 400),
        table.index.map("c{}".format),
    )
    return table.assign(Churn=np.where(table.plan == "free", "Yes", "No"))


@pytest.mark.slow
def test_the_clients_example_serves_a_release(tmp_path):
    [example], table = blocks("client.md", "python"), customers()
    frame = table[["plan", "age"]].assign(left=table.Churn)
    with serving(tmp_path) as server:
        exec(example.replace("localhost:8000", server.address), {"frame": frame})
        with Client(f"http://{server.address}", retries=1) as client:
            churn = client.model("churn")
            assert churn.label_one("visit-9", "No")["accepted"] == 1
            assert (churn.decision("visit-9")["prediction"], churn.describe()["release"]) == (
                "No",
                1,
            )


@pytest.mark.slow
def test_the_commands_examples_run(tmp_path):
    table = customers()
    for name in ("churn.csv", "march.csv.gz"):
        table.to_csv(tmp_path / name, index=False)
    table.to_parquet(tmp_path / "new.parquet")
    table.to_json(tmp_path / "events.jsonl.gz", orient="records", lines=True)
    plain = table.drop(columns=["Churn", "customerID"])
    hours = pd.date_range("2025-01-01", periods=len(table) + 5, freq="h")
    outcomes = {
        "cards": {"outcome": np.where(table.age > 75, "fraud", "ok"), "n_cases": 2},
        "loans": {"default": table.Churn},
        "orders": {"ordered": hours[:-5], "delivered": hours[5:], "late": table.Churn},
        "houses": {"price": 1000 * table.age},
    }
    for name, columns in outcomes.items():
        plain.assign(**columns).to_csv(tmp_path / f"{name}.csv", index=False)
    output = run("".join(blocks("cli.md", "sh") + blocks("rl.md", "sh")), tmp_path)
    assert "Learnt 400 events" in output
    assert pd.read_csv(tmp_path / "scores.csv").prediction.tolist() == table.Churn.tolist()


@pytest.mark.slow
def test_the_agents_example_prints_trees_and_draws_its_history(tmp_path):
    [example] = blocks("rl.md", "python")
    assert "→" in subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path).decode()
    assert (tmp_path / "history.png").stat().st_size > 1000


@pytest.mark.slow
def test_the_demo_prints_a_tree_and_its_accuracy(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-m", "tsdt_cli", "demo"], cwd=tmp_path
    ).decode()
    assert "→ phishing" in output
    assert float(re.search(r"Test-then-train accuracy: ([\d.]+)%", output)[1]) >= 89

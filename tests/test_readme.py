"""The examples of the README and the guide, run as written."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from loadtests.servers import serving

README = Path(__file__).parents[1] / "README.md"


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


@pytest.mark.slow
def test_the_guide_prints_what_it_shows(tmp_path):
    guide = (README.parent / "docs" / "guide.md").read_text()
    shutil.copytree(README.parent / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with serving(tmp_path) as server:
        variables = os.environ | {"PATH": path, "TSDT_URL": server.address, "no_proxy": "*"}
        script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
        command = ["sh", "-ec", script.replace("localhost:8000", server.address)]
        output = subprocess.check_output(
            command, cwd=tmp_path, env=variables, stderr=subprocess.STDOUT, text=True
        )
    shown = re.findall(r"```text\n(.*?)```", guide, re.DOTALL)
    assert len(shown) > 3
    assert [line for block in shown for line in block.splitlines() if line not in output] == []
    program = "".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL))
    assert b"THEN" in subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)


@pytest.mark.slow
def test_the_demo_prints_a_tree_and_its_accuracy(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-m", "tsdt_cli", "demo"], cwd=tmp_path
    ).decode()
    assert "→ phishing" in output
    assert float(re.search(r"Test-then-train accuracy: ([\d.]+)%", output)[1]) >= 89

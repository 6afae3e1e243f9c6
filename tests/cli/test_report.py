"""The tables that `tsdt learn` prints."""

import subprocess
import sys

from tests.cli.conftest import TABLE, tsdt


def test_a_narrow_terminal_cuts_nothing_and_text_is_not_markup(write, monkeypatch):
    name, label = "[bold]member :smile: " + "x" * 200, "[/red] :smile:"
    table = TABLE.rename(columns={"member": name}).replace({"Churn": {"Yes": label}})
    arguments = ["learn", write(table.to_csv(index=False)), "-l", "Churn", "--frontier"]
    printed = tsdt(*arguments).stdout
    monkeypatch.setenv("COLUMNS", "20")
    command = [sys.executable, "-m", "tsdt_cli", *arguments]
    assert subprocess.check_output(command, encoding="utf-8") == printed
    _, _, scores, frontier = (part.splitlines() for part in printed.split("\n\n"))
    assert scores[0] == "The same search, on 600 unseen rows    tree  baseline"
    assert {len(line) for line in scores} == {len(scores[0])}
    assert any(line.startswith(f"recall of {label}  ") for line in scores)
    assert frontier[1] == "leaves  accuracy  log loss  features"
    assert frontier[3].endswith(f"  {name}")

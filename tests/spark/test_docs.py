"""The examples of docs/spark.md, but for Kafka's, run as written."""

import json

from tests.docs.pages import blocks
from tsdt_stream import TSDTClassifier
from tsdt_stream.spark import load_model


def test_the_examples_learn_save_and_score(spark, tmp_path, monkeypatch):
    learning, _, scoring = blocks("spark.md", "python")
    (tmp_path / "events").mkdir()
    rows = [
        {"tenant": "north", "at": at, "age": at % 50, "leaves": "leave" if at % 50 < 20 else "stay"}
        for at in range(300)
    ]
    (tmp_path / "events" / "0.json").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.chdir(tmp_path)
    names = {
        "spark": spark,
        "SCHEMA": "tenant string, at long, age long, leaves string",
        "publish": lambda reports, _: reports.collect(),
        "customers": spark.createDataFrame([(5,), (45,)], "age long"),
    }

    def run(code):  # Spark's own working folder is another.
        for folder in ("events", "checkpoint"):
            code = code.replace(f'"{folder}/"', repr(str(tmp_path / folder)))
        exec(code, names)

    run(learning)
    [query] = spark.streams.active
    query.processAllAvailable()
    query.stop()
    run(scoring)
    assert [row.prediction for row in names["scored"].collect()] == ["leave", "stay"]
    again = load_model(spark, str(tmp_path / "checkpoint"), key=("north",), operator_id=0)
    assert TSDTClassifier.load("north.tsdt").tree == again.tree

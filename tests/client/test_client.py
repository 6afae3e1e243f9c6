import io
import subprocess
import sys
import time
import zipfile

import httpx2
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from loadtests.servers import serving
from tests.cli.conftest import TABLE, refusal, tree_of, tsdt
from tests.cli.test_send import lose_answers
from tests.streams import fitted, learnt, mixed, uniform
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier
from tsdt_stream.client import Client, ServiceError

X, NOISE = uniform(500)
Y = (X.a + NOISE / 9 > 0.5).to_numpy()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server.address


@pytest.fixture
def client(address, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("TSDT_URL", address)
    with Client(address, batch_size=120) as client:
        yield client
        for model in client.models():
            (each := client.model(model["name"])).delete()
            each.create()  # A plain model's name is free for any first use once it is deleted.
            each.delete()


@pytest.mark.parametrize(("y", "sent"), [([1, 2], ["arrow.stream"]), ([1, 2.5], ["json"])])
def test_a_frame_goes_as_arrow_where_that_changes_nothing(client, monkeypatch, y, sent):
    types, request = [], httpx2.Client.request

    def noted(http, method, url, **options):
        types.append(options["headers"]["Content-Type"])
        return request(http, method, url, **options)

    with monkeypatch.context() as patch:
        patch.setattr(httpx2.Client, "request", noted)
        client.model("m").learn_many(X[:2], y)
    assert [kind.split("/")[1].removeprefix("vnd.apache.") for kind in types] == sent
    assert repr(list(client.model("m").tree().classes)) == repr(y)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, pa.table, lambda x: x.to_dict("records")]
)
def test_rows_of_any_kind_are_learnt_once_though_answers_are_lost(client, monkeypatch, convert):
    rows, model = X.assign(b=X.b.where(X.c > 0.2)), client.model("m")
    lose_answers(monkeypatch, lambda number: number % 2 == 0)
    assert model.learn_many(convert(rows), Y)["n_seen"] == 500
    assert model.tree() == fitted(rows, Y).tree
    answers = [answer["prediction"] for answer in model.predict_many(convert(rows))]
    assert answers == model.tree().predict_many(rows).tolist()


def test_from_a_release_to_a_decision_and_back(client):
    model = client.model("m")
    model.create(max_leaves=3)
    model.learn_many(X, Y, w=2)
    model.serve(number := model.release(note="signed"))
    ids = [np.int64(7), "7", "..", "a/b/"]
    model.predict_many(X[:4], ids=ids)
    assert model.label_many(ids[:2], Y[:2])["accepted"] == 2
    assert [model.decision(key)["x"] for key in ids] == X[:4].to_dict("records")
    assert (model.decision(7)["release"], model.decision(7)["y"]) == (number, Y[0])
    assert model.update(max_leaves=1)["n_leaves"] == 1
    assert "pruned" in model.diff()["changes"][0]["change"]
    assert (model.serving(), model.releases()[0]["note"], client.is_ready()) == (1, "signed", True)
    model.serve(None)
    assert model.tree().n_leaves == 1 < model.tree(release=1).n_leaves


def test_an_error_has_the_servers_message_and_the_callers_position(client):
    rows = [*X.to_dict("records")[:300], {"a": "text"}]
    with pytest.raises(ServiceError, match=r"^position 300: .*'a'") as caught:
        client.model("m").learn_many(rows, Y[:301])
    assert (caught.value.status, caught.value.n_done) == (422, 240)


def test_a_nested_value_that_is_excluded_as_a_whole_is_not_kept(client):
    model, x = client.model("m"), {"user": {"mail": "a@b"}, "visit": {"at": pd.Timestamp(0), 1: 2}}
    model.create(exclude=["user"])
    model.predict_one(x, id=1)
    assert model.decision(1)["x"] == {"user": None, "visit.at": "1970-01-01T00:00:00", "visit.1": 2}
    assert model.describe()["parameters"]["time_attributes"] == ["visit.at"]


def test_a_tree_goes_in_as_fixed_splits_and_as_a_release(client):
    (first := client.model("first")).learn_many(X, Y)
    (model := client.model("m")).create(fixed_splits=first.tree())
    model.learn_many(X, Y)
    [served, *_] = model.alternatives()
    assert model.tree(release=model.release(tree=served)).n_leaves == first.tree().n_leaves


def test_a_release_is_not_made_twice_for_a_lost_answer(client, monkeypatch):
    client.model("m").learn_many(X, Y)
    lose_answers(monkeypatch, lambda number: True)
    with pytest.raises(ServiceError, match="cannot reach"):
        client.model("m").release()
    assert len(client.model("m").releases()) == 1


def test_a_column_of_numbered_categories_stays_one(client):
    rows = X.assign(shop=pd.Categorical(np.arange(500) % 5))
    client.model("m").learn_many(rows, rows.shop == 2)
    assert "categories" in client.model("m").tree().to_dict()["root"]


def test_a_model_goes_in_learns_on_exactly_and_comes_out(client, tmp_path):
    rows, path = mixed(900), tmp_path / "m.tsdt"
    (offline := learnt(rows[:600])).save(path)
    tsdt("push", path, "--model", "m")
    assert "'m' exists" in refusal("push", path, "--model", "m")
    client.model("m").learn_many(*zip(*rows[600:], strict=True))
    assert client.model("m").tree(version=offline.tree.version).n_seen >= 600
    assert client.model("m").metrics()["overall"]["n"] == 300
    tsdt("pull", "--model", "m", path)
    assert TSDTClassifier.load(path).tree == learnt(rows).tree


def test_a_bad_upload_creates_nothing(client, tmp_path, address):
    path = tmp_path / "m.tsdt"
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", b" " * 10**7)
    for content, cause in ((b"\x80\x04N.", "not a saved model"), (packed.getvalue(), "repacked")):
        path.write_bytes(content)
        assert cause in refusal("push", path, "--model", "m")
    for model, cause in (
        (ClassicTSDTClassifier(), "classic learner does not offer"),
        (TSDTClassifier(max_size=2000), "the limit is 1,024"),
        (learnt([({3: 1.0}, 0)]), "needs a string for a name"),
    ):
        model.save(path)
        assert cause in refusal("push", path, "--model", "m")
    assert httpx2.put(f"http://{address}/v1/models/m/file", json={}).status_code == 415
    assert client.models() == []


@pytest.mark.slow
@pytest.mark.parametrize("is_csv", [True, False])
def test_a_growing_file_is_followed_and_a_second_run_repeats_nothing(client, tmp_path, is_csv):
    table = TABLE.assign(note="two\nlines")[["note", *TABLE]]
    text = table.to_csv(index=False) if is_csv else table.to_json(orient="records", lines=True)
    path, data = tmp_path / "rows", text.encode()
    path.write_bytes(data[:10])
    command = [
        sys.executable,
        "-m",
        "tsdt_cli",
        "send",
        "--model",
        "m",
        "-l",
        "Churn",
        "--follow",
    ]
    with subprocess.Popen([*command, path]) as process:
        try:
            for stop, n_rows in ((400, 1), (len(data), 600)):
                with path.open("ab") as file:
                    file.write(data[file.tell() : stop])
                deadline = time.monotonic() + 60
                while sum(model["n_seen"] for model in client.models()) < n_rows:
                    assert process.poll() is None
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
        finally:
            process.terminate()
    assert client.model("m").tree().to_dict() == tree_of(table, is_concluded=False)
    again = subprocess.check_output([*command, "-", "--batch-size", "250"], input=data)
    assert b"Learnt 0 events; 600 were" in again


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;y\n1,5;0\n;1\n2.5;1\n", "had the decimal mark ','"),
        ("a,y\n1,0\n2,1\n3,2+\n", "has text"),
    ],
)
def test_a_followed_column_never_changes_its_meaning(client, text, cause):
    flags = ["--model", "m", "-l", "y", "--follow", "--batch-size", "1"]
    command = [sys.executable, "-m", "tsdt_cli", "send", "-", *flags]
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout[:15]) == (1, "Learnt 2 events")
    assert run.stderr.startswith("tsdt: rows 3 to 3 were not sent")
    assert cause in run.stderr


def test_times_and_ordered_categories_give_the_librarys_tree(client):
    at = pd.date_range("2025-03-25", periods=500, freq="37min", tz="Europe/Paris")
    grade = pd.Categorical.from_codes(np.arange(500) % 3, ["low", "mid", "high", "top"], True)
    frame, y = pd.DataFrame({"at": at, "grade": grade}), (at.hour < 6) | (grade > "mid")
    by_arrow, by_json = client.model("arrow"), client.model("json")
    by_arrow.learn_many(frame, y)
    by_json.learn_many(frame[["at"]].to_dict("records"), y)
    for remote, columns in ((by_arrow, frame), (by_json, frame[["at"]])):
        local = TSDTClassifier(seed=0)
        local.learn_many(columns, y)
        assert remote.tree().to_dict() == local.to_dict()
        answers = [answer["prediction"] for answer in remote.predict_many(columns)]
        assert answers == local.predict_many(columns).tolist()
    late = client.model("late")
    late.predict_one({"at": at[0]}, id=1)
    late.label_one(1, True)
    assert late.describe()["n_features"] == 3


def test_a_release_is_the_tree_that_was_read_though_others_write(client):
    model, other = client.model("m"), client.model("m")
    model.learn_many(X, Y)
    for is_named in (False, True):
        read = model.tree()
        other.learn_many(X[:20], ~Y[:20])
        version = read.version if is_named else None
        assert model.tree(release=model.release(version=version)).to_dict() == read.to_dict()
    model.tree()
    model.learn_many(X[:5], Y[:5])
    assert model.tree(release=model.release()).n_seen == 545


def test_rows_are_corrected_and_erased_and_the_learner_replaced(client, tmp_path):
    model = client.model("m")
    model.learn_many(X, Y, ids=range(500))
    model.pull(tmp_path / "m.tsdt")
    assert model.learn_many(X[:3], ~Y[:3], ids=range(3), correct=True)["corrected"] == 3
    assert model.label_one(0, Y[0], correct=True)["corrected"] == 1
    assert (model.erase(np.arange(2))["rows"], model.erase(events=(1, 10))["rows"]) == (2, 8)
    assert "--replace" in refusal("push", tmp_path / "m.tsdt", "--model", "m")
    tsdt("push", tmp_path / "m.tsdt", "--model", "m", "--replace")
    assert model.describe()["n_rows_held"] == 498

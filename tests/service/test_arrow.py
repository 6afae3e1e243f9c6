import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed, signs
from tsdt_service._api.errors import RefusalError
from tsdt_service._bodies.arrow import ArrowEvents
from tsdt_service._bodies.arrow_size import measure
from tsdt_service._bodies.parsing import Body
from tsdt_service._model.entries import Entry
from tsdt_stream._data.columns import as_list

ARROW = {"content-type": "application/vnd.apache.arrow.stream"}
TWIN = "/v1/models/twin"


def encoded(table, most_rows=None, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as stream:
        stream.write_table(table, most_rows)
    return sink.getvalue().to_pybytes()


def table(features, y, **others):
    return pa.table({"x": pa.table(features).to_struct_array(), "y": y, **others})


def send(client, body):
    content = body if isinstance(body, bytes) else encoded(body)
    return client.post(f"{MODEL}/events", content=content, headers=ARROW)


def assert_twins(client):
    ours, theirs = state(client), state(client, TWIN)
    assert ours[0] == theirs[0] | {"name": "m"}
    assert ours[1:] == theirs[1:]


def shops(n_rows):
    """More categories than a feature may have, so that the schema is pruned on the way."""
    numbers = np.random.default_rng(0).zipf(1.2, n_rows) % 3000
    return [({"shop": f"s{n}", "user": {"age": int(n % 50)}}, int(n % 3)) for n in numbers]


@pytest.mark.parametrize(
    ("rows", "parameters"),
    [
        (mixed(3000), {}),
        (mixed(3000), {"learner": "classic"}),
        ([(x, x.get("age") or 0.5) for x, _ in mixed(3000)], {"task": "regression"}),
        (shops(3000), {"exclude": ["user"]}),
        ([*shops(6000), *shops(300) * 20], {"nominal_attributes": ["user.age"]}),
    ],
    ids=["mixed", "classic", "regression", "excluded", "pruned"],
)
def test_arrow_gives_the_model_that_json_gives_and_survives_a_kill(start, crash, rows, parameters):
    client, events = start(), as_events(rows, 0)
    for model in (MODEL, TWIN):
        client.put(model, json=parameters).raise_for_status()
    for first in range(0, len(events), 500):
        batch = [e | {"w": 1.0 + e["id"] % 2} for e in events[first : first + 500]]
        batch += batch[:3] if first == 1000 else []
        body = encoded(pa.Table.from_pylist(batch), 200, compression="zstd" if first else None)
        assert send(client, body).json() == post(client, "events", batch, TWIN)
    assert_twins(client)
    assert state(start(crash())) == state(client)


def test_every_plain_type_means_what_it_does_in_json(client):
    words, numbers = ["a", None, "b", "a"] * 20, [1, 2, None, 2] * 20
    features = {
        "view": pa.array(words, pa.string_view()),
        "large": pa.array(words, pa.large_string()),
        "coded": pa.array(words).dictionary_encode(),
        "coded_numbers": pa.array(numbers).dictionary_encode(),
        "small": pa.array(numbers, pa.uint8()),
        "single": pa.array(numbers, pa.float32()),
        "decimal": pa.array([Decimal("0.1"), None] * 40),
        "flag": [True, None, False, False] * 20,
        "empty": pa.nulls(80),
    }
    events = table(features, pa.array(["p", "q"] * 40).dictionary_encode())
    rows = events.to_pylist()
    for row in rows:
        row["x"]["decimal"] = row["x"]["decimal"] and 0.1
    for _ in range(2):
        assert send(client, events).json() == post(client, "events", rows, TWIN)
    assert_twins(client)


def test_a_release_is_scored_and_a_pending_prediction_settled(client):
    events = as_events(signs(400), 0)
    for model in (MODEL, TWIN):
        post(client, "events", events[:200], model)
        post(client, "predict", {"x": events[250]["x"], "id": 250}, model)
    for part in (events[200:300], events[300:]):
        send(client, pa.Table.from_pylist(part))
        post(client, "events", part, TWIN)
        for model in (MODEL, TWIN):
            post(client, "releases", {}, model)
            client.put(f"{model}/serving", json={"release": 1})
    assert client.get(MODEL).json()["n_pending"] == 0
    assert_twins(client)


GOOD = table({"a": [0.1, 0.9]}, [False, True])
LONG = pa.array(["z" * 60_000])


def with_offsets_out_of_bounds():
    body = encoded(table({"a": ["abcdefg"]}, [True]))
    return body.replace(b"\0\0\0\0\7\0\0\0abc", b"\0\0\0\0\7\0\7\0abc")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "not a valid Arrow stream"),
        (b"a,b\n1,2\n", 422, "not a valid Arrow stream"),
        (b"ARROW1\0\0", 422, "file format"),
        (encoded(GOOD)[:-20], 422, "not a valid Arrow stream"),
        (encoded(GOOD) * 2, 422, "goes on after the end"),
        (with_offsets_out_of_bounds(), 422, "not a valid Arrow stream"),
        (encoded(table({"a": ["abcdefg"]}, [1])).replace(b"abc", b"\xff\xfe\xfd"), 422, "UTF8"),
        (GOOD.drop_columns("y"), 422, "the columns must be"),
        (GOOD.append_column("weight", [[1, 2]]), 422, "'weight'"),
        (pa.table({"x": [1], "y": [1]}), 422, "x must be a struct"),
        (pa.table({"x": [{"a": 1}, None], "y": [1, 1]}), 422, "position 1: x is null"),
        (table({"a": [0.1, 0.2]}, [True, None]), 422, "position 1: the label y is missing"),
        (table({"a": ["high"]}, [True]), 422, "position 0: feature 'a'"),
        (table({"when": [b"bytes"]}, [True]), 422, "'when' must hold"),
        (
            table({"a": pa.array([1], pa.decimal128(5, 0)).view(pa.decimal128(5, 39))}, [1]),
            422,
            "valid",
        ),
        (table({"a": [[1]]}, [True]), 422, "'a' must hold"),
        (GOOD.append_column("w", [[1.0, -1.0]]), 422, "position 1: the weight"),
        (GOOD.append_column("id", [[1.5, 2.5]]), 422, "id must hold"),
        (GOOD.append_column("id", [["a", "b" * 257]]), 422, "position 1: id"),
        (table({"a": pa.nulls(100_001)}, pa.nulls(100_001)), 413, "100,000 items"),
        (
            table(dict.fromkeys(map(str, range(99)), pa.nulls(60_000)), pa.nulls(60_000)),
            413,
            "values",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_stream_is_refused_with_its_cause_and_changes_nothing(client, body, status, cause):
    send(client, GOOD)
    refusal = send(client, body)
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True), refusal.text
    assert client.get(MODEL).json()["n_seen"] == 2


def test_a_stream_that_unpacks_past_the_limit_is_never_unpacked(client, monkeypatch):
    body = encoded(table({"a": ["z" * 60_000] * 1200}, [1] * 1200), compression="zstd")
    monkeypatch.delattr(pa.ipc, "open_stream")
    assert len(body) < 50_000
    assert send(client, body).status_code == 413


def test_a_packed_body_counts_in_a_queue_as_what_it_unpacks_to():
    body = encoded(table({"a": np.zeros(100_000)}, np.zeros(100_000)), compression="zstd")
    assert Entry("arrow", 0.0, Body(body)).n_bytes > 1_600_000 > 100 * len(body)


def test_an_excluded_part_reaches_no_file(client, tmp_path):
    client.put(MODEL, json={"exclude": ["user.name"]})
    users = pa.array([{"name": f"secret{n}", "age": n} for n in range(200)])
    assert send(client, table({"user": users}, [n > 99 for n in range(200)])).status_code == 200
    assert client.get(MODEL).json()["n_leaves"] == 2
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.rglob("*.sqlite*"))
    assert any(b"age" in path.read_bytes() for path in tmp_path.rglob("*.sqlite*"))


def test_text_that_views_repeat_counts_each_time(client):
    one = LONG.cast(pa.string_view())
    views = pa.py_buffer(one.buffers()[1].to_pybytes()[:16] * 2000)
    repeated = pa.Array.from_buffers(pa.string_view(), 2000, [None, views, one.buffers()[2]])
    assert send(client, table({"a": repeated}, [1] * 2000)).status_code == 413


@pytest.mark.parametrize("compression", [None, "lz4"])
def test_a_changed_byte_gives_events_or_a_refusal(compression):
    words = pa.array(["a", None, "long enough for a buffer"] * 3)
    features = {"n": range(9), "d": words.dictionary_encode(), "v": words.cast(pa.string_view())}
    body, n_refused = encoded(table(features, [1] * 9, id=words), compression=compression), 0
    rng = np.random.default_rng(0)
    for place in range(len(body)):
        changed = body[:place] + bytes([rng.choice([1, 127, 255])]) + body[place + 1 :]
        try:
            measure(changed)
            assert len(ArrowEvents(changed).events.ids) <= 9
        except RefusalError:
            n_refused += 1
    assert n_refused > len(body) // 4


def coded(indices, values, *, ordered=False):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), values, ordered=ordered)


def in_batches(dictionaries, *, ordered=False, kind=None):
    """A batch for each dictionary, in which every column but the secret has that dictionary."""
    rng, parts = np.random.default_rng(0), []
    for values in dictionaries:
        indices = [None, *rng.integers(len(values), size=149).tolist()]
        column = coded(indices, pa.array(values, kind), ordered=ordered)
        labels = [str(value in dictionaries[-1][:2]) for value in column.to_pylist()]
        names = [None, *dict.fromkeys(labels)]
        features = {"a": column, "b": pa.StructArray.from_arrays([column], ["c"]), "secret": labels}
        parts.append(table(features, coded(list(map(names.index, labels)), names)))
    return pa.concat_tables(parts)


WORDS = [f"w{number}" for number in range(300)]


@pytest.mark.parametrize("exclude", [[], ["secret"]], ids=["all", "excluded"])
@pytest.mark.parametrize(
    "events",
    [
        in_batches([WORDS[:100], WORDS[100:200], WORDS[150:270]]),
        in_batches([["a", None], ["a", None, "b"], ["a", None, "b", "c"]]),
        in_batches([["a", None], ["b", "a", None], ["b", "a", None]], kind=pa.string_view()),
        in_batches([[1.5, None, np.nan], [1.5, None, np.nan, 7.0], [2.0, 1.5]]),
    ],
    ids=["replaced", "extended", "views", "numbers"],
)
def test_batches_may_replace_or_extend_a_dictionary(start, crash, events, exclude):
    client = start()
    for model in (MODEL, TWIN):
        client.put(model, json={"exclude": exclude})
    receipt = send(client, encoded(events, emit_dictionary_deltas=True)).json()
    rows = json.dumps(events.to_pylist())
    twins = client.post(
        f"{TWIN}/events", content=rows, headers={"content-type": "application/json"}
    )
    assert receipt == twins.json()
    assert_twins(client)
    assert state(start(crash())) == state(client)


@pytest.mark.parametrize(
    ("dictionaries", "order"),
    [
        (["LH", "LM", "MH"], "LMH"),
        (["MH", ["L", None, "M", "H"]], "LMH"),
        (["LM", "LMH"], "LMH"),
        (["LM", "HT"], "LMHT"),
        (["LMH", "HML"], "LMH"),
    ],
)
def test_ordered_dictionaries_give_the_order_that_they_agree_on(dictionaries, order):
    events = in_batches(list(map(list, dictionaries)), ordered=True)
    whole = ArrowEvents(encoded(events, emit_dictionary_deltas=True))
    for read in (whole, ArrowEvents(whole.without(["secret"])[0])):
        column = read.events.rows.features["a"]
        assert "".join(column.levels) == order
        assert as_list(column) == [row["x"]["a"] for row in events.to_pylist()]


def test_a_delta_counts_only_its_own_dictionary_again():
    large = coded([0], ["z" * 2**20])
    parts = [table({"a": large, "b": coded([n], WORDS[: n + 1])}, [1]) for n in range(100)]
    assert measure(encoded(pa.concat_tables(parts), emit_dictionary_deltas=True)).n_bytes < 2**21


def test_an_excluded_value_reaches_no_file_through_another_column(client, data):
    texts = pa.array(["what may be kept"] * 3 + ["a SECRET of some length"] * 3)
    numbers, hidden = np.frombuffer(b"SECRET!!" * 3, np.int64), np.ones(3, bool)
    features = {
        "secret": texts[3:],
        "shared": coded([0, 1, 2], texts),
        "shared_views": coded([0, 1, 2], texts.cast(pa.string_view())),
        "ordered": coded([0, 1, 2], texts.cast(pa.string_view())[:3], ordered=True),
        "objects": coded([None] * 3, pa.array([{"name": "SECRET"}])),
        "sliced": texts[:3],
        "views": texts.cast(pa.string_view())[:3],
        "masked": pa.array(numbers, mask=hidden),
        "absent": pa.StructArray.from_arrays([texts[3:]], ["name"], mask=pa.array(hidden)),
    }
    events = table(features, coded([0, 1, 2], texts), id=coded([None] * 3, texts))
    body = encoded(events.replace_schema_metadata({"note": "SECRET"}))
    client.put(MODEL, json={"exclude": ["secret"]})
    assert send(client, body).json()["accepted"] == 3
    stored = b"".join(path.read_bytes() for path in data.iterdir())
    assert (b"SECRET" in stored, b"what may be kept" in stored) == (False, True)

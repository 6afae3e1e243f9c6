"""`tsdt send kafka://...`, against librdkafka's own broker and a real service."""

import json
import re

import confluent_kafka as kafka
import pytest

from loadtests.broker import Broker
from loadtests.kafka_crash import kill_and_check
from loadtests.servers import free_port, serving
from tests.cli.conftest import TABLE, refusal, tsdt
from tsdt_cli.commands.kafka import topic
from tsdt_stream.client import Model

LINES = TABLE.to_json(orient="records", lines=True).encode().splitlines()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def broker():
    return Broker()


@pytest.fixture
def name(request):
    return re.sub(r"\W", "_", request.node.name)[:90]


@pytest.fixture
def command(server, broker, name, write):
    """The built-in broker makes a consumer of the classic protocol wait seconds to join."""
    config = write("# for speed\n\ngroup.protocol = consumer\n", "kafka.properties")
    flags = "--url", server.address, "--model", name, "-l", "churn", "--kafka-config", config
    return "send", broker.url(name), *flags


@pytest.fixture
def get(server, name):
    return lambda route="", model=name: server.client.get(f"/v1/models/{model}{route}").json()


def record(**fields):
    return json.dumps(json.loads(LINES[0]) | fields).encode()


def test_a_topic_gives_the_tree_of_the_same_json_lines(server, broker, name, command, get, write):
    lines = [
        line[:-1]
        + b',"at":"%02d/01/2026 %02d:30","tags":[],"u":{"n":%d}}' % (13 + n % 9, n % 24, n)
        for n, line in enumerate(LINES)
    ]
    broker.produce(name, lines, n_partitions=1)
    flags = "--ignore", "tags", "--ignore", "u", "--categorical", "visits"
    assert "Learnt 600 events" in tsdt(*command, *flags).stdout
    file = write(b"\n".join(lines), "rows.jsonl")
    tsdt("send", file, "--url", server.address, "--model", "of_file", "-l", "churn", *flags)
    assert get("/tree") == get("/tree", "of_file")
    assert get()["n_features"] == get("", "of_file")["n_features"] == 7


def test_each_run_goes_on_from_what_the_model_has(server, broker, name, command, get):
    broker.produce(name, LINES[:400])
    tsdt(*command, "--batch-size", 30)
    assert broker.committed(name, f"tsdt-{name}") == [100] * 4
    server.client.post(f"/v1/models/{name}/erase", json={"events": [301, 400]})
    broker.produce(name, LINES[400:])
    assert "Learnt 200 events" in tsdt(*command).stdout
    assert "Learnt 0 events" in tsdt(*command).stdout
    assert [len(ranges) for ranges in get("/sources").values()] == [1] * 4
    server.client.delete(f"/v1/models/{name}")
    assert "Learnt 600 events" in tsdt(*command).stdout


BAD = {
    b"{oops": "not JSON",
    b"\xff": "not JSON",
    None: "empty",
    b"[1]": "no JSON object",
    record(Churn=None): "no value in",
    record(visits="many"): "holds numbers, but has 'many'",
    record(visits=[1]): "holds a list",
    record(member="perhaps"): "holds booleans",
    record(city="x" * 70_000): "characters",
    record(n=-1): "weight",
    record(n=None): "weight",
    b'{"Churn": "No", "n": 1, "a.b": 1, "a": {"b": 2}}': "twice",
}


def test_each_bad_record_is_named_and_stops_no_other(broker, name, command, get):
    good = [line[:-1] + b',"n":1}' for line in LINES]
    broker.produce(name, good[:100], n_partitions=1)
    tsdt(*command, "--weight", "n")
    bad = [b and (b if b'"n"' in b or b"}" not in b else b[:-1] + b',"n":1}') for b in BAD]
    spread = json.dumps(json.loads(good[0]), indent=2).encode()
    broker.produce(name, [each for b in bad for each in (spread, b)], n_partitions=1)
    result = tsdt(*command, "--weight", "n")
    assert result.stdout == "Learnt 12 events; 0 were there already. 12 records were bad.\n"
    for at, cause in enumerate(BAD.values()):
        assert re.search(f"partition 0, offset {101 + 2 * at}: .*{cause}", result.stderr)
    assert broker.committed(name, f"tsdt-{name}")[0] == 124


def test_labels_and_ids_keep_their_meaning(broker, name, command, get):
    broker.produce(name, [record(Churn=at % 2, key=at) for at in range(9)], n_partitions=1)
    tsdt(*command, "--id", "key")
    more = [record(Churn=y, key=key) for y, key in (("2+", 10), (0, 0), (0, 1), (1, None), (1, 11))]
    broker.produce(name, more, n_partitions=1)
    assert "Learnt 1 events; 1 were there already. 3 " in tsdt(*command, "--id", "key").stdout
    assert get("/metrics")["classes"] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-l", "chrun"], "no record could be learnt"),
        (["--task", "regression"], "no record could be learnt"),
        (["--ignore", "vists"], "has 'vists'"),
        ([], "--date-order"),
    ],
)
def test_a_wrong_flag_loses_no_record(broker, name, command, flags, cause):
    broker.produce(name, [record(at="01/02/2026")] * 8)
    result = tsdt(*command, *flags, *["--date-order", "dmy"] * bool(flags))
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert broker.committed(name, f"tsdt-{name}") == [0] * 4
    assert "Learnt 8 events" in tsdt(*command, "--date-order", "dmy").stdout


def test_records_that_come_one_by_one_are_read_alike(broker, name, command, get, monkeypatch):
    sent, learn = [], Model._learn
    monkeypatch.setattr(Model, "_learn", lambda m, X, *a: (learn(m, X, *a), sent.append(X))[0])
    for fields in (
        {"at": None, "sum": 12},
        {"at": "25/01/2026 09:00", "sum": "1.234,50", "shop": 7},
        {"at": "01/13/2026 09:00"},
        {"at": "01/02/2026 09:00", "sum": "2.500"},
    ):
        broker.produce(name, [json.dumps(fields | {"churn": "No"}).encode(), b'{"churn":"No"}'], 1)
        assert tsdt(*command, "--categorical", "shop").exit_code == 0
    last = sent[-1].to_pylist()[0]
    assert (last["at"].month, last["sum"], get()["n_seen"], get()["n_features"]) == (2, 2500, 7, 5)


def test_a_start_at_the_end_is_not_moved_by_a_restart(broker, name, command, write):
    late = write("group.protocol=consumer\nauto.offset.reset=latest", "late")
    for n_learnt in (0, 40):
        broker.produce(name, LINES[:40])
        assert f"Learnt {n_learnt} events" in tsdt(*command, "--kafka-config", late).stdout


def test_a_model_that_is_deleted_meanwhile_gets_every_partition_again(
    server, broker, name, command, get, monkeypatch
):
    broker.produce(name, LINES[:400])
    tsdt(*command)
    broker.produce(name, LINES[:1])
    fill = topic.Topic._fill

    def fill_and_delete(own):
        fill(own)
        if own._held:
            server.client.delete(f"/v1/models/{name}")
            monkeypatch.undo()

    monkeypatch.setattr(topic.Topic, "_fill", fill_and_delete)
    assert "has gone back" in tsdt(*command).stderr
    assert get()["n_seen"] == 401


def test_an_offset_that_a_person_has_set_is_where_a_new_model_begins(broker, name, command):
    broker.produce(name, LINES[:50], n_partitions=1)
    consumer = kafka.Consumer({"bootstrap.servers": broker.address, "group.id": f"tsdt-{name}"})
    consumer.commit(offsets=[kafka.TopicPartition(name, 0, 30)], asynchronous=False)
    consumer.close()
    assert "Learnt 20 events" in tsdt(*command).stdout


def test_what_cannot_be_reached_or_read_is_named(server, broker, command, write, monkeypatch):
    monkeypatch.setattr(topic, "_PATIENCE", 0.5)
    nobody = f"kafka://127.0.0.1:{free_port()}/t"
    assert "Connection refused" in refusal("send", nobody, *command[2:])
    assert "secret" not in refusal("send", "kafka://me:secret@localhost:1/t", *command[2:])
    assert "no.such" in refusal(*command, "--kafka-config", write("no.such=1", "other"))
    assert "line 1" in refusal(*command, "--kafka-config", write("password", "other"))
    assert "--shuffle" in refusal(*command, "--shuffle")


@pytest.mark.slow
def test_kills_rebalances_and_outages_lose_and_double_nothing():
    assert kill_and_check(4) > 0

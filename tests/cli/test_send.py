import re
import subprocess
import sys
from itertools import count
from unittest.mock import Mock

import httpx2
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from loadtests.servers import serving
from tests.cli.conftest import CSV, TABLE, customers, refusal, tree_of, tsdt
from tests.cli.test_times import AT, NIGHTS, graded
from tests.streams import rentals
from tsdt_cli.commands import following
from tsdt_cli.commands.line_records import Records
from tsdt_service._config import Config
from tsdt_service._http.app import create_app
from tsdt_service._model import ledger
from tsdt_stream import TSDTRegressor


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--write-token", "secret") as server:
        server.client.headers["Authorization"] = "Bearer secret"
        yield server


@pytest.fixture
def send(server, monkeypatch):
    monkeypatch.setenv("TSDT_WRITE_TOKEN", "secret")
    monkeypatch.setenv("no_proxy", "*")
    return lambda file, name: [
        "send",
        file,
        "--url",
        server.address,
        "--model",
        name,
        "-l",
        "Churn",
        "--batch-size=100",
    ]


def tree(server, name):
    return server.client.get(f"/v1/models/{name}/tree").json()


def lose_answers(monkeypatch, is_lost):
    """The server gets every request, but some answers never come back."""
    request, numbers = httpx2.Client.request, count()

    def unreliable(client, method, *arguments, **options):
        response = request(client, method, *arguments, **options)
        if method == "POST" and is_lost(next(numbers)):
            raise httpx2.ReadTimeout("timed out")
        return response

    monkeypatch.setattr(httpx2.Client, "request", unreliable)
    monkeypatch.setattr("tenacity.nap.time", Mock())  # Retries do not wait.


def test_a_file_is_learnt_once_however_often_it_is_sent(server, send, write):
    assert "Learnt 600 events; 0 were" in tsdt(*send(write(CSV), "once")).stdout
    assert "Learnt 0 events; 600 were" in tsdt(*send(write(CSV), "once"), "--shuffle").stdout
    assert tree(server, "once") == tree_of(TABLE, is_concluded=False)


def test_a_sorted_file_gets_a_warning_unless_it_is_shuffled(send, write):
    file = write(TABLE.sort_values("Churn").to_csv(index=False))
    assert "sorted by label" in tsdt(*send(file, "sorted")).stderr
    assert "sorted by label" not in tsdt(*send(file, "shuffled"), "--shuffle").stderr


def test_lost_answers_are_retried_without_learning_twice(server, send, write, monkeypatch):
    lose_answers(monkeypatch, lambda number: number % 3 == 0)
    assert tsdt(*send(write(CSV), "lossy")).exit_code == 0
    assert tree(server, "lossy") == tree_of(TABLE, is_concluded=False)


def test_a_failed_run_says_where_to_go_on(server, send, write, monkeypatch):
    lose_answers(monkeypatch, lambda number: 2 <= number < 4)
    assert "pass --after 200" in refusal(*send(write(CSV), "cut"), "--retries", "1")
    assert "Learnt 300 events; 100 were" in tsdt(*send(write(CSV), "cut"), "--after", 200).stdout
    assert tree(server, "cut") == tree_of(TABLE, is_concluded=False)


def sent(send, write, table, name, *flags):
    """The numbers that `send` prints."""
    result = tsdt(*send(write(table.to_csv(index=False)), name), *flags)
    assert result.exit_code == 0, result.stderr
    return [int(n.replace(",", "")) for n in re.findall(r"[\d,]+", result.stdout)]


@pytest.mark.parametrize("flags", [[], ["--shuffle"]])
def test_an_export_that_grows_at_either_end_is_learnt_once(send, write, flags):
    table, name = pd.concat([TABLE[:300], TABLE[:300]]), f"grown{len(flags)}"
    parts = table[100:300], table[100:450], table[:450], table[100:300], table[:450], table
    counts = [sent(send, write, part, name, *flags) for part in parts]
    assert counts == [[200, 0], [150, 200], [100, 350], [0, 200], [0, 450], [150, 450]]


def test_files_that_only_begin_alike_both_count(send, write):
    assert sent(send, write, TABLE[:400], "alike") == [400, 0]
    assert sent(send, write, pd.concat([TABLE[:250], TABLE[500:]]), "alike") == [350, 0]


def test_an_edited_file_is_refused_unless_its_rows_have_ids(send, write):
    table = customers(1500)
    edited = table.assign(Churn=table.Churn.mask(table.index == 1250, "Maybe"))
    sent(send, write, table, "edited")
    assert "rows 1,201 and 1,300" in refusal(*send(write(edited.to_csv(index=False)), "edited"))
    assert sent(send, write, edited, "edited", "--after", 1499) == [0, 1]


def test_an_id_with_other_content_is_refused_with_both_ways_out(server, send, write):
    first = TABLE.assign(key=TABLE.index)
    second = first.assign(Churn=first.Churn.mask(first.index % 100 == 7, "Maybe"))
    sent(send, write, first, "monthly", "--id", "key")
    said = refusal(*send(write(second.to_csv(index=False)), "monthly"), "--id", "key")
    assert ("the id '7'" in said, "leave out --id" in said, "--correct" in said) == (True,) * 3
    assert "needs --id" in refusal(*send(write(CSV), "monthly"), "--correct")
    for table in (second, first):
        assert sent(send, write, table, "monthly", "--id", "key", "--correct") == [0, 6, 594]
    assert sorted(tree(server, "monthly")["classes"]) == ["No", "Yes"]


def test_an_edit_is_found_by_its_ids_where_the_model_has_forgotten_them(
    write, tmp_path, monkeypatch
):
    def send(file, name):
        return ["send", file, "--model", name, "-l", "Churn", "--id", "key", "--batch-size=100"]

    first = TABLE.assign(key=TABLE.index)
    second = first.assign(Churn=first.Churn.mask(first.index % 100 == 97, "Maybe"))
    monkeypatch.setattr(ledger, "HORIZON", 100)
    with TestClient(create_app(Config(data_dir=tmp_path), lambda: None)) as client:
        client.put("http://localhost/v1/models/m", json={"window_size": 50})
        monkeypatch.setattr("httpx2.Client", lambda **_: Mock(request=client.request))
        sent(send, write, first, "m")
        assert "add --correct" in refusal(*send(write(second.to_csv(index=False)), "m"))
        assert sent(send, write, second, "m", "--correct") == [0, 1, 599]
        assert sent(send, write, second, "m") == [0, 600]


@pytest.mark.parametrize(
    ("lines", "n_held"),
    [
        (['"Jaws is good\t1\tNo'], 0),
        (['a,"b\t1\tNo'], 0),
        (['"Jaws is good,1,No', "b,2,No"], 0),
        (['b\t1\t"No', "b\t2\tNo"], 0),
        (['"a\tcell'], 1),
        (['"a cell,1,No', "and more, of it, here"], 2),
        (['b,1,"a cell', "and more"], 2),
    ],
)
def test_follow_waits_for_a_quote_to_close_only_where_a_file_would(lines, n_held):
    header = "text\tn\tChurn" if "\t" in lines[0] else "text,n,Churn"
    records = Records(None)
    given = [f"{line}\n".encode() for line in (header, *lines)]
    assert [each for line in given for each in records.add(line)] == given[: len(given) - n_held]
    assert records.held == given[len(given) - n_held :]


def test_a_shuffled_run_that_failed_goes_on_only_in_its_own_order(send, write, monkeypatch):
    lose_answers(monkeypatch, lambda number: number == 2)
    refusal(*send(write(CSV), "cut2"), "--shuffle", "--seed=3", "--retries=0")
    assert "--shuffle --seed 3" in refusal(*send(write(CSV), "cut2"))
    assert sent(send, write, TABLE, "cut2", "--shuffle", "--seed=3") == [300, 300]
    assert sent(send, write, TABLE, "cut2") == [0, 600]


def test_erased_events_can_be_sent_again_and_erased_ids_cannot(server, send, write):
    table, erase = TABLE.assign(key=TABLE.index), ["erase", "--url", server.address, "--model=e"]
    sent(send, write, table, "e", "--id", "key")
    assert "Erased 2 row(s) and 0" in tsdt(*erase, "--id", 5, 6).stdout
    assert "Erased 598 row(s)" in tsdt(*erase, "--events", "1-1,000").stdout
    assert sent(send, write, table, "e", "--id", "key") == [598, 2]
    assert "FIRST-LAST" in refusal(*erase, "--events", "all")


@pytest.mark.parametrize(("start", "counts"), [(0, [150, 450]), (599, [601, 0])])
def test_a_followed_stream_passes_over_its_own_earlier_rows_alone(
    send, write, monkeypatch, start, counts
):
    def followed(table):
        lines = table.to_csv(index=False).encode().splitlines(keepends=True)
        monkeypatch.setattr(following, "_lines", lambda _: iter(lines))
        return sent(send, write, table, f"followed{start}", "--follow")

    assert followed(TABLE[:450]) == [450, 0]
    assert followed(pd.concat([TABLE[:1], TABLE]) if start else TABLE) == counts


def test_ids_and_categories_may_be_named(server, send, write):
    options = ["--categorical", "visits", "--ignore", "member"]
    table = TABLE.assign(key=[f"k{i}" for i in range(600)])
    for part in (table[:400], table[300:]):
        tsdt(*send(write(part.to_csv(index=False)), "keyed"), "--id", "key", *options)
    given = {"is_concluded": False, "nominal_attributes": ["visits"]}
    assert tree(server, "keyed") == tree_of(TABLE.drop(columns="member"), **given)
    assert "without 'dépense'" in refusal(*send(write(CSV), "keyed"), "--categorical", "dépense")


def test_a_fault_late_in_the_file_sends_nothing(server, send, write):
    file = write(customers(70_000).to_csv(index=False) + "oops,Nice,True,1,No\n")
    assert "also 'oops'" in refusal(*send(file, "late"))
    assert server.client.get("/v1/models/late").status_code == 404


def test_follow_refuses_what_needs_the_whole_file(send, write):
    flags = ["--follow", "--shuffle"]
    assert "--follow does not go with --shuffle" in refusal(*send(write(CSV), "m"), *flags)


def test_refusals_are_passed_on(send, write):
    assert "TSDT_WRITE_TOKEN" in refusal(*send(write(CSV), "m"), "--token", "wrong")
    assert "a model's name" in refusal(*send(write(CSV), "../other"))


def test_an_id_that_different_rows_share_is_refused_before_any_is_sent(server, send, write):
    assert "different rows have the id" in refusal(*send(write(CSV), "shared"), "--id", "visits")
    assert server.client.get("/v1/models/shared").status_code == 404


def test_weights_are_sent_and_the_models_warnings_come_back(server, send, write):
    table = TABLE.assign(size=1 + TABLE.index % 3, row=TABLE.index)
    result = tsdt(*send(write(table.to_csv(index=False)), "weighed"), "--weight", "size")
    assert sum(tree(server, "weighed")["root"]["counts"]) == table["size"].sum()
    assert "feature 'row' looks like an id" in result.stderr


def test_a_regression_is_created_by_its_task_and_then_needs_none(server, send, write):
    X, y = rentals(400)
    table = X.assign(Churn=y.round(1))
    first, second = (
        write(table[at : at + 200].to_csv(index=False), f"{at}.csv") for at in (0, 200)
    )
    assert not tsdt(*send(first, "rides"), "--task", "regression").stderr
    assert not tsdt(*send(second, "rides")).stderr
    model = TSDTRegressor(seed=0)
    model.learn_many(X, table.Churn)
    assert tree(server, "rides") == model.to_dict()
    assert "task is regression" in refusal(*send(first, "rides"), "--task", "classification")


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_times_are_sent_as_times(server, send, write, flags):
    table = NIGHTS.assign(seen=AT + pd.Timedelta(days=1)).rename(columns={"y": "Churn"})
    file, name = write(table.to_csv(index=False, date_format="%d/%m/%Y %H:%M")), f"t{len(flags)}"
    command = [sys.executable, "-m", "tsdt_cli", *send("-", name), *flags]
    for more, said in (
        ([], "left out 'seen'"),
        (["--model=both", "--set=time_attributes=seen"], ""),
    ):
        run = subprocess.run(
            command + more, input=file.read_text(), capture_output=True, text=True, check=True
        )
        assert (said in run.stderr, "left out" in run.stderr) == (True, bool(said))
    assert tree(server, name) == tree_of(table.drop(columns="seen"), is_concluded=False)
    assert tree(server, name)["root"]["feature"] == "at.hour"


def test_ordered_categories_are_sent_in_their_order(server, send, write):
    table = graded().rename(columns={"y": "Churn"})
    assert tsdt(*send(write(table.to_parquet(), "a.parquet"), "graded")).exit_code == 0
    assert "critical" in tree(server, "graded")["root"]["categories"][1]


def through_a_proxy(monkeypatch, answer):
    """`answer` takes a body, and gives the proxy's status and content, or nothing to pass it on."""
    request = httpx2.Client.request

    def proxied(client, method, url, content=None, **options):
        if reply := answer(content or b""):
            return httpx2.Response(reply[0], content=reply[1], request=httpx2.Request(method, url))
        return request(client, method, url, content=content, **options)

    monkeypatch.setattr(httpx2.Client, "request", proxied)


def test_a_proxys_lower_limit_gives_smaller_batches(server, send, write, monkeypatch):
    refused = []
    through_a_proxy(
        monkeypatch, lambda body: len(body) > 3000 and (refused.append(1) or (413, b""))
    )
    assert "Learnt 600 events" in tsdt(*send(write(CSV), "small")).stdout
    assert (len(refused) < 5, tree(server, "small")) == (True, tree_of(TABLE, is_concluded=False))


@pytest.mark.parametrize("content", [b"{}", b"[]", b"<html>", b'{"accepted": "yes"}'])
def test_an_answer_from_another_program_gets_a_message(send, write, monkeypatch, content):
    through_a_proxy(monkeypatch, lambda body: (200, content))
    for flags in ((), ("--categorical", "visits")):
        assert "not that of a tsdt server" in refusal(*send(write(CSV), "foreign"), *flags)

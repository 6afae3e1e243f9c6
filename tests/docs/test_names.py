"""Each name that the reference lists exists, and takes what the reference says."""

import dataclasses
import inspect
import re

import pytest
import typer

from tests.docs.pages import GUIDE, ROOT, listed, section
from tests.service.conftest import MODEL, as_events, client, clock, data, post, start  # noqa: F401
from tests.streams import learnt, signs, uniform
from tsdt_cli.commands import app
from tsdt_stream import TSDTClassifier
from tsdt_stream.client import Model
from tsdt_stream.sklearn import SparseTreeClassifier

USER_PAGES = ("README.md", "cli.md", "exports.md", "operations.md", "regression.md", *GUIDE)
OTHER_PROGRAMS = {"--build", "--build-arg", "--kills", "--data", "--etag-save"}


def assert_offers(thing, entries):
    for entry in entries:
        name, _, arguments = entry.split(".")[-1 if entry[0].isupper() else 0].partition("(")
        member = getattr(thing, name)
        named = list(re.findall(r"(?:^|, )(\w+)", arguments))
        if named:
            offered = iter(inspect.signature(member).parameters)
            assert all(argument in offered for argument in named), entry  # in this order


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)


def test_a_models_methods():
    assert_offers(learnt(signs(50)), listed("python.md", "Methods"))


def test_the_parameters_that_go_by_position_keep_their_order():
    parameters = inspect.signature(TSDTClassifier).parameters.values()
    positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert positional == listed("python.md", "Parameters")[: len(positional)]
    assert len(positional) == 9


def test_the_clients_methods():
    assert_offers(Model, listed("client.md"))


def test_what_a_fit_gives():
    X, _ = uniform(100)
    model = SparseTreeClassifier(effort=0).fit(X, X.a > 0.5, sample_weight=X.b)
    assert_offers(model, listed("sklearn.md", "After `fit`"))


@pytest.mark.slow
def test_the_agents_options():
    from tsdt_stream import rl  # noqa: PLC0415 (slow to import)

    groups = rl.Growth, rl.Rewards, rl.Training
    offered = {field.name for group in groups for field in dataclasses.fields(group)}
    offered |= rl.RLTreeClassifier().get_params().keys()
    assert set(listed("rl.md", "Options")) <= offered


def test_the_commands_flags():
    commands = typer.main.get_command(app).commands.values()
    options = [option for command in commands for option in command.params]
    offered = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    shown = {flag for page in USER_PAGES for flag in re.findall(r"--[a-z][\w-]+", section(page))}
    assert shown - OTHER_PROGRAMS - {"--help"} <= offered


def test_each_setting_of_the_server_has_its_variable():
    variables = {o.opts[0]: o.envvar for o in typer.main.get_command(app).commands["serve"].params}
    for flag in listed("operations.md", "Settings"):
        assert variables[flag] == "TSDT" + flag[1:].upper().replace("-", "_")


def test_the_routes(client):  # noqa: F811
    paths = client.get("/openapi.json").json()["paths"]
    routes = [entry.split(" ") for entry in listed("http.md") if " /v1/" in entry]
    assert len(routes) > 8
    for method, path in routes:
        assert method.lower() in paths[path]


def test_the_series_for_prometheus(client):  # noqa: F811
    post(client, "events", as_events(signs(50)))
    post(client, "releases", {})
    client.put(f"{MODEL}/serving", json={"release": 1})
    client.put("/v1/models/r", json={"task": "regression"})
    post(client, "events", as_events([(x, x["a"]) for x, _ in signs(50)]), "/v1/models/r")
    series = re.findall(r"^# TYPE (\w+)", client.get("/metrics").text, re.MULTILINE)
    for name in listed("monitoring.md", "Prometheus"):
        assert any(full.endswith(name) for full in series), name


def test_the_fields_of_the_metrics(client):  # noqa: F811
    post(client, "events", as_events(signs(50)))
    metrics = client.get(f"{MODEL}/metrics").json()
    assert set(listed("http.md", "Metrics")) <= {*metrics, *metrics["overall"]}

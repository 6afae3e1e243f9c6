"""Each figure, mark and export is that of the tree on show, as the API gives it."""

import json
import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import call, export, figure, flipped, noisy, teach
from tests.streams import rentals, signs, uniform
from tsdt_stream import Tree
from tsdt_stream._metrics.in_sample import in_sample_scores


def column(page, title):
    at = page.locator("#rules thead th").all_inner_texts().index(title)
    return page.locator(f"#rules tbody td:nth-child({at + 1})").all_inner_texts()


def middles(n_rows):
    return [(x, abs(x["a"]) < 0.5) for x, _ in signs(n_rows, 2)]


def test_each_drift_is_marked_and_listed_with_its_clock_time(page, server):
    teach(server, "drifting", [*signs(1500), *flipped(signs(1500, 1)), *middles(1500)])
    page.goto("/#drifting")
    history = call(server, "GET", "drifting/history")
    drifts = [item for item in history if item["change"] == "drift"]
    expect(page.get_by_role("heading", name="2 drifts")).to_be_visible()
    for change in ("structure", "drift"):
        n_marks = sum(item["change"] == change for item in history)
        expect(page.locator(f"#chart .{change}")).to_have_count(n_marks)
    for drift in drifts:
        time = datetime.fromisoformat(drift["time"])
        expect(page.locator("#history")).to_contain_text(
            f"{time:%X} · Drift at event {drift['n_seen']:,}"
        )
    page.locator("#history a").last.click()
    expect(page.locator("#standing")).to_contain_text(
        f"Version {drifts[0]['version']} · not served"
    )


def test_a_short_collapse_can_be_seen_and_read_on_a_long_stream(page, server):
    teach(server, "collapse", [*noisy(120_000, 0.05), *noisy(600, 0.5, 1), *noisy(6000, 0.05, 2)])
    page.goto("/#collapse")
    expect(page.locator("#reading")).to_have_text(re.compile(r"^9\d\.\d%.* to 126,600$"))
    page.locator("#chart").scroll_into_view_if_needed()
    line = page.locator("#chart .value").bounding_box()
    assert line["height"] > 80
    page.mouse.move(line["x"] + 0.95 * line["width"], line["y"] + line["height"])
    expect(page.locator("#reading")).to_have_text(
        re.compile(r"^[45]\d\.\d%.* events 120,\d+ to 120,")
    )
    page.locator("#chart").press("Home")
    expect(page.locator("#reading")).to_contain_text("in events 1 to")


def test_recent_accuracy_stands_beside_the_recent_baseline(page, server):
    skewed = [({"a": 0.5 if row % 10 else -0.5}, bool(row % 10)) for row in range(1500)]
    teach(server, "skewed", [*noisy(4000, 0.1), *skewed])
    page.goto("/#skewed")
    overall = call(server, "GET", "skewed/metrics")["overall"]
    expect(figure(page, "Recent accuracy")).to_contain_text("baseline 90.0%")
    expected = f"{overall['accuracy']:.1%}baseline {overall['majority_baseline']:.1%}"
    expect(figure(page, "Overall accuracy")).to_contain_text(expected)


def test_an_earlier_version_has_its_own_figures_and_no_rivals(page, server, churn):
    page.goto("/#churn")
    expect(page.locator("#rivals .served")).to_contain_text(churn["root"]["feature"])
    expect(page.get_by_label("Later version")).to_be_disabled()
    page.get_by_label("Earlier version").click()
    expect(page.locator("#standing")).to_contain_text(
        f"Version {churn['version'] - 1} · not served"
    )
    tree = call(server, "GET", f"churn/tree?version={churn['version'] - 1}")
    expect(figure(page, "Events")).to_contain_text(f"{tree['n_seen']:,}")
    expect(figure(page, "Leaves")).to_contain_text(str(tree["n_leaves"]))
    accuracy = in_sample_scores(Tree.from_dict(tree)._flat)[0]
    expect(figure(page, "Accuracy")).to_contain_text(f"{accuracy:.1%}on its own rows")
    expect(figure(page, "Recent accuracy")).to_have_count(0)
    expect(page.locator("#rivals")).to_be_hidden()


def test_an_export_is_of_the_version_on_show_and_names_it(page, server):
    version = teach(server, "moving", signs(300))["version"]
    page.goto("/#moving")
    expect(page.locator("#standing")).to_contain_text(f"Version {version},")
    page.route(
        re.compile(r"/_dashboard/models\?"), lambda route: route.abort()
    )  # The page falls behind.
    assert teach(server, "moving", middles(900))["version"] > version
    tree = Tree.from_dict(call(server, "GET", f"moving/tree?version={version}"))
    assert export(page, "sql", dialect="mysql", proba_of="True") == (
        f"moving-version-{version}-mysql-p-True.sql",
        f"-- moving, version {version}\n{tree.export('sql', dialect='mysql', proba_of=True)}",
    )
    for format in ("python", "rules", "text", "svg", "dot"):
        name, text = export(page, format)
        assert (f"version-{version}" in name, f"moving, version {version}" in text) == (True, True)
    assert json.loads(export(page, "json")[1]) == tree.to_dict()


def test_one_event_brings_no_claim(page, server):
    teach(server, "newborn", signs(1))
    page.goto("/#newborn")
    expect(page.locator("#warnings")).to_contain_text("Too little data")
    expect(page.locator("#figures div")).to_have_count(2)
    assert not re.search("optimal|Rival|±|accuracy is", page.inner_text("main"))


def test_rare_events_have_risks_lifts_ranked_rules_and_a_log_loss(page, server):
    X, chance = uniform(20_000)
    y = (chance < 0.004 + 0.15 * (X.a > 0.9) + 0.05 * (X.b > 0.8)).map({True: "fraud", False: "ok"})
    document = teach(server, "cards", zip(X.to_dict("records"), y, strict=True), max_leaves=4)
    page.goto("/#cards")
    recent = call(server, "GET", "cards/metrics")["recent"]
    expect(figure(page, "Recent log loss")).to_contain_text(f"{recent['log_loss']:.4g}")
    expect(page.get_by_role("heading", name="Log loss of what was served")).to_be_visible()
    expect(page.locator("#warnings")).to_contain_text("never predicts 'fraud'")
    expect(page.locator("#constraints")).to_contain_text("at most 4 leaves")
    tree = Tree.from_dict(document)
    rules = re.findall(r"([\d,]+) rows .* lift ([\d.]+)", tree.export("rules"))
    assert column(page, "Lift") == [f"{lift}×" for _, lift in rules]
    risk = tree.predict_proba_one({"a": 0.99, "b": 0.99})["fraud"]
    page.locator("#rules tbody button").first.click()
    expected = f"{risk:.1%} risk of fraud.*predicts ok, lift {rules[0][1]}×.*{rules[0][0]} rows"
    expect(page.locator(".leaf:focus")).to_have_text(re.compile(expected, re.S))
    for is_falling in (True, False):
        page.get_by_role("button", name="Rows", exact=True).click()
        sizes = [int(text.split()[0].replace(",", "")) for text in column(page, "Rows")]
        assert sizes == sorted(sizes, reverse=is_falling)


def test_a_regression_has_its_own_errors_chart_and_rules(page, server):
    X, y = rentals(1500)
    rows = zip(X.to_dict("records"), y.tolist(), strict=True)
    model = teach(server, "rides", rows, task="regression", monotone={"temp": 1})
    page.goto("/#rides")
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".card.leaf")).to_have_count(model["n_leaves"])
    metrics = call(server, "GET", "rides/metrics")
    expect(figure(page, "Recent mean absolute error")).to_contain_text(
        f"{metrics['recent']['mae']:.4g}"
    )
    expect(figure(page, "R²")).to_contain_text(f"{metrics['overall']['r2']:.3f}")
    expect(page.locator("#constraints")).to_contain_text("never falls as temp rises")
    assert float(page.inner_text("#reading").split()[0]) == pytest.approx(
        metrics["recent"]["mae"], rel=0.3
    )
    predictions = list(map(float, column(page, "Predicts")))
    assert predictions == sorted(predictions, reverse=True)
    page.locator("#fields").get_by_label("hour").fill("3")
    expect(page.locator("#answer")).to_contain_text(re.compile(r"^(29|30)\.\d\d ± "))


def test_the_classic_learner_is_shown_too(page, server):
    teach(server, "classic", [({"a": y}, y) for _, y in signs(3000)], learner="classic")
    page.goto("/#classic")
    expect(page.locator("#facts")).to_contain_text("TSDT as published")
    expect(page.locator("#rules tbody tr")).to_have_count(2)

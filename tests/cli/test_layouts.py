"""Names, quotes, titles and formats, as people and their programs lay them out."""

import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.cli.conftest import CSV, learn, refusal, tsdt, workbook
from tests.cli.reading import batches_of, features_of

RNG = np.random.default_rng(0)
SMALL = pd.DataFrame({"a": RNG.normal(size=60).round(2), "b": RNG.choice(["p", "q"], 60)})
SMALL["y"] = np.where(SMALL.a > 0, "up", "down")
CLEAN = SMALL[["a", "b"]].to_dict("list")
NAMESPACES = ("office", "table", "text")
HEADER, BODY = SMALL.to_csv(index=False).split("\n", 1)


def read(file, label="y", **given):
    return features_of(file, label, **given).to_pydict()


def saved(table, name):
    if name.endswith("parquet"):
        return table.to_parquet()
    if name.endswith("xlsx"):
        return workbook(Data=table)
    return table.to_json(orient="records") if name.endswith("json") else table.to_csv(index=False)


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet", "a.xlsx"])
def test_an_exact_name_wins(write, name):
    file = write(saved(SMALL.set_axis(["ab", "AB", "y"], axis=1), name), name)
    assert read(file, ignore=["AB"]) == {"ab": CLEAN["a"]}
    assert list(read(file, "AB")) == ["ab", "y"]
    assert "could be 'ab' or 'AB'" in refusal("learn", file, "-l", "Ab")


def test_a_model_does_not_take_one_such_name_for_the_other(write, tmp_path):
    learn(write(f"T,t,y\n{BODY}"), "--save", tmp_path / "m", label="y")
    assert tsdt("predict", tmp_path / "m", write("t,T\n-2,2\n")).stdout.split()[1] == "up"
    assert "no column 'T'" in refusal("predict", tmp_path / "m", write("t\n2\n"))


def test_a_key_that_changes_its_case_is_refused(write):
    file = write('{"age": 1, "y": 1}\n{"Age": 2, "y": 0}', "a.jsonl")
    assert "'age' and 'Age' differ only in letter case" in refusal("learn", file, "-l", "y")


@pytest.mark.parametrize("names", ["EU,NA,y", "null,?,y", "2023,2024,y"])
def test_a_header_keeps_its_names(write, names):
    assert list(read(write(f"{names}\n{BODY}"))) == names.split(",")[:2]


@pytest.mark.parametrize(
    "text",
    [
        SMALL.to_string(index=False),
        SMALL.to_csv(index=False, sep=" "),
        SMALL.to_csv(index=False, sep=" ", quoting=2),
        SMALL.to_string(index=False, decimal=","),
        "Results of y\n\n" + SMALL.to_string(index=False).replace("\n", "\n----- - ----\n", 1),
        f"Target,y\nRows,60\n{HEADER}\n{BODY}",
        f"Target,y,\n\n{HEADER}\n{BODY}",
        "A note\n" * 40 + f"{HEADER}\n{BODY}",
        f"Measured,,Outcome\n{HEADER}\n{BODY}",
    ],
    ids=range(9),
)
def test_gaps_and_titles_give_the_clean_table(write, text):
    assert read(write(text, "a.txt")) == CLEAN


def test_aligned_cells_may_have_spaces_or_no_header(write):
    file = write("home city   age  y\n" + "New York     31  a\nRome          4  b\n" * 5)
    assert read(file)["home city"][:2] == ["New York", "Rome"]
    file = write(SMALL.to_string(index=False, header=False))
    assert list(read(file, "column2").values()) == list(CLEAN.values())


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize(
    "texts",
    [['"Jaws is good', "b", "c", 'size 5"'], ['"Jaws" is good', "b"], ["a", '"open', "b"]],
)
def test_a_stray_quote_is_text(write, delimiter, texts):
    rows = [("n", "text", "y"), *((str(n), text, "k") for n, text in enumerate(texts))]
    lines = [delimiter.join(row) + "\n" for row in rows]
    assert read(write("".join(lines)))["text"] == texts
    assert read(write("".join(lines[1:])), "column2", layout={"header": False})["column1"] == texts


@pytest.mark.parametrize("style", [{}, {"doublequote": False, "escapechar": "\\", "quoting": 2}])
def test_quoted_cells_keep_their_quotes_and_lines(write, style):
    texts = ['say "hi", ok', 'size 5"', "Acme\nMain St, Town, ST", '5", ok', "plain"]
    table = pd.DataFrame({"n": range(5), "y": "k", "text": texts})
    assert read(write(table.to_csv(index=False, **style)))["text"] == texts


@pytest.mark.parametrize("index", [True, False])
def test_aligned_columns_may_have_spaces_and_gaps_in_them(write, index):
    at = pd.date_range("2025-01-01", periods=60, freq="7h")
    table = SMALL.assign(b=SMALL.b.map({"p": "New York", "q": "Rome"}), at=at)
    table = table.assign(a=table.a.mask(table.index % 7 == 3))[["at", "b", "a", "y"]]
    clean = read(write(table.to_csv(index=False)))
    assert read(write(table.to_string(index=index, na_rep=""))) == clean
    assert "cell(s) between" in refusal(
        "learn", write(SMALL.to_string(index=False) + " too"), "-l", "y"
    )


def test_row_numbers_with_no_name_are_no_feature(write):
    shuffled = SMALL.sample(frac=1, random_state=0)
    assert list(read(write(shuffled.to_csv()))) == ["a", "b"]
    assert list(read(write(shuffled.to_csv(index_label="n")))) == ["n", "a", "b"]


def test_a_dumps_booleans_are_read_with_its_nulls_and_under_monotone(write, tmp_path):
    table = SMALL.assign(b=np.where(SMALL.a > 0, "t", "f"))[["b", "y"]]
    file = write(table.to_csv(index=False, sep="\t") + "\\N\tup\n")
    assert read(file)["b"] == [*(SMALL.a > 0), None]
    learn(file, "--set", 'monotone={"b": 1}', "--save", tmp_path / "m", label="y")
    assert tsdt("predict", tmp_path / "m", file).stdout.split()[1:-1] == SMALL.y.tolist()


def test_a_frames_index_is_no_feature_and_its_categories_stay_so(write):
    table = SMALL.assign(b=pd.Categorical(np.arange(60) % 3))
    table = table.assign(y=table.b == 1).sample(frac=1, random_state=0)
    for frame in (table, table.rename_axis("key")):
        assert list(read(file := write(frame.to_parquet(), "a.parquet"))) == ["a", "b"]
    assert sorted(map(sorted, learn(file, label="y")["root"]["categories"])) == [[0, 2], [1]]


def test_parquet_files_are_one_table(tmp_path):
    for part in range(12):
        SMALL[5 * part : 5 * part + 5].to_parquet(tmp_path / f"part-{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path) == read(tmp_path / "*.parquet") == CLEAN
    first, *others = sorted(tmp_path.glob("part*"))
    assert learn(first, *others, label="y") == learn(tmp_path, label="y")
    SMALL[["y", "a"]].to_parquet(tmp_path / "part-12.parquet")
    assert read(tmp_path, notes=(notes := []))["b"] == CLEAN["b"] + [None] * 60
    assert "'b' is not in part-12.parquet" in notes[0]


def test_the_folders_of_partitions_are_columns(tmp_path):
    table = SMALL.assign(b=SMALL.b + " /", n=np.arange(60) % 2)
    table.to_parquet(tmp_path / "run=7", partition_cols=["b", "n"])
    found = features_of(tmp_path / "run=7").to_pandas().sort_values(["a", "b", "n"])
    assert found.values.tolist() == sorted(table[["a", "b", "n"]].values.tolist())


@pytest.mark.parametrize("name", ["a.json", "a"])
def test_json_may_have_a_byte_order_mark_or_an_empty_key(write, name):
    assert read(write("\ufeff" + saved(SMALL, "json"), name)) == CLEAN
    rows = [{"": 1, "u": {"": '"":', "k": 2}, "y": 0}]
    assert read(write(json.dumps(rows), name)) == {"column0": [1], "u.": ['"":'], "u.k": [2]}


ARFF = "@relation r % c\n@attribute a\tnumeric % c\n@attribute b{p, 'q %'}\n@attribute y {0 1}\n"


def test_arff_is_read_as_weka_reads_it(write):
    rows = "@data\n1,p,0,\n2\t'q %'\t1 % a comment\n3, ?, 0, {5}\n{0 4, 2 1} {0.5}\n"
    [found] = batches_of(write(ARFF + rows, "a.arff"))
    assert found.X.to_pydict() == {"a": [1, 2, 3, 4], "b": ["p", "q %", None, "p"]}
    assert (found.y.tolist(), found.w.tolist()) == ([0, 1, 0, 1], [1, 1, 5, 0.5])
    message = refusal("learn", write(ARFF + "@data\n50%,p,0\n", "a.arff"), "-l", "y")
    assert all(part in message for part in ("line 6", "50%", "begins a comment"))


def test_merged_cells_hold_in_an_ods_file(write):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'  # noqa: E501

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("y") + cell("b"),
        cell("u") + cell("p", 'table:number-rows-spanned="2"'),
        cell("v") + "<table:covered-table-cell/>",
        cell("u"),
    ]
    spaces = (f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in NAMESPACES)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            '<table:table table:name="S"><table:table-row table:number-rows-repeated="2">'
            f"{gap}</table:table-row>"
            + "".join(f"<table:table-row>{gap}{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read(write(file.getvalue(), "a.ods")) == {"b": ["p", "p", None]}


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet"])
def test_the_temporary_folders_path_means_nothing(write, tmp_path, monkeypatch, name):
    (folder := tmp_path / "run=7" / "it's [x]").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert read(write(saved(SMALL, name), name)) == CLEAN


def test_a_tree_is_printed_where_output_has_a_code_page(write):
    command = [sys.executable, "-m", "tsdt_cli", "learn", write(CSV), "-l", "Churn"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run(command, capture_output=True, env=environment, check=True).stdout
    assert "→ Yes" in printed.decode()


def test_postgresqls_booleans_are_booleans(write):
    assert learn(write(CSV.replace("True", "t").replace("False", "f"))) == learn(write(CSV))
    for late, value in (("t", True), ("m", "m")):
        assert read(write("a,y\n" + "f,0\n" * 21_000 + f"{late},1\n"))["a"][-1] == value


def test_a_row_of_units_or_a_header_is_not_advised_into_the_model(write):
    for text, options in (
        (f"{HEADER}\nkg,,class\n{BODY}", []),
        (f"{HEADER}\n{BODY}", ["--no-header"]),
    ):
        label = "column2" if options else "y"
        advice = refusal("learn", write(text), "-l", label, *options).splitlines()[0]
        assert "may not be a row of the table" in advice


def test_a_row_may_have_the_numbers_that_name_the_columns(write):
    assert read(write("0,1,2\n1,2,2\n0,1,2\n2,2,2\n"), "2")["0"] == [1, 0, 2]


def test_a_value_is_not_taken_for_the_labels_name(write):
    assert "No header was found" in refusal("learn", write(BODY), "-l", "up")


def test_a_sheet_that_only_mentions_the_label_is_not_read_for_the_table(write):
    about = pd.DataFrame({"name": ["a", "b", "y"], "meaning": ["size", "sort", "trend"]})
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        about.to_excel(book, sheet_name="About", index=False)
        pd.Series(["A note"] * 20).to_excel(book, sheet_name="Data", index=False)
        SMALL.to_excel(book, sheet_name="Data", index=False, startrow=22)
    path = write(file.getvalue(), "a.xlsx")
    assert "--sheet: 'About', 'Data'" in refusal("learn", path, "-l", "y")
    assert read(path, layout={"sheet": "Data"}) == CLEAN

"""One table, as people really save it: the same tree, or a message that names the cause."""

import bz2
import gzip
import lzma

import pandas as pd
import pytest

from tests.cli.conftest import CSV, TABLE, customers, learn, refusal, tree_of, tsdt, workbook

HEADER, BODY = CSV.split("\n", 1)
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",")
JSON_LINES = TABLE.to_json(orient="records", lines=True)
THREE_DIGITS = TABLE.to_csv(index=False, sep="\t", decimal=",", float_format="1%06.3f")
ARFF = """% Customers
@RELATION customers
@attribute dépense numeric
@attribute city {Zürich, Nice, 'Écija, S'}
@attribute member {True, False}
@attribute visits integer
@attribute Churn {Yes, No}

@data
""" + TABLE.to_csv(index=False, header=False, na_rep="?", quotechar="'")
SAME = {
    "plain.csv": CSV,
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t"),
    "bars.txt": TABLE.to_csv(index=False, sep="|", na_rep="?"),
    "european.csv": EUROPEAN,
    "quoted commas.csv": TABLE.to_csv(index=False, decimal=",", quoting=1),
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "empty rows.csv": f"\n{HEADER}\n\n,,,,\n{BODY}\n,,,,\n\n",
    "title.csv": f"Customers, 2026\n\n{CSV}",
    "padded title.csv": f"Customers;;;;\n;;;;\n{EUROPEAN}",
    "spaces.csv": TABLE.to_csv(index=False, sep=";", na_rep="NA").replace(";", " ; "),
    "capitals.csv": CSV.replace("True", "TRUE").replace("False", "FALSE").replace("Churn", "CHURN"),
    "[pattern]*'.csv": CSV,
    "rows.csv.gz": gzip.compress(CSV.encode()),
    "rows.csv.bz2": bz2.compress(CSV.encode()),
    "rows.jsonl.xz": lzma.compress(JSON_LINES.encode()),
    "rows.jsonl": JSON_LINES,
    "windows.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "array.json": TABLE.to_json(orient="records"),
    "rows.parquet": TABLE.to_parquet(),
    "dollars.csv": TABLE.to_csv(index=False, float_format="$%.2f"),
    "euros.csv": TABLE.to_csv(index=False, sep=";", float_format="%.2f €", decimal=","),
    "crowns.csv": TABLE.to_csv(index=False, float_format="SEK %.2f"),
    "percent.csv": TABLE.to_csv(index=False, float_format="%.2f%%"),
    "error cells.csv": TABLE.to_csv(index=False, na_rep="#DIV/0!"),
    "lines of spaces.csv": f"{HEADER}\n   \n{BODY}\t\n \r\n",
    "mixed line ends.csv": CSV.replace("\n", "\r\n", 200).replace("Yes\n", "Yes\r", 9),
    "joined.csv": TABLE[:9].to_csv(index=False) + "\ufeff" + TABLE[9:].to_csv(index=False),
    "pages.csv": "".join(TABLE[at : at + 50].to_csv(index=False) for at in range(0, 600, 50)),
    "hint.csv": f"sep=;\n{EUROPEAN}",
    "book.xlsx": workbook(Data=TABLE),
    "book.csv": workbook(Data=TABLE),
    "report.xlsx": workbook(
        Notes=pd.DataFrame({"by": ["sales"]}), Data=TABLE, startrow=3, startcol=2
    ),
    "weka.arff": ARFF,
    "weka.txt": ARFF.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", SAME)
def test_each_form_gives_the_librarys_tree(write, name):
    assert learn(write(SAME[name], name)) == tree_of(TABLE)


@pytest.mark.parametrize(
    "name",
    ["european.csv", "rows.csv.gz", "rows.jsonl.xz", "rows.parquet", "book.xlsx", "weka.arff"],
)
def test_each_format_may_come_through_a_pipe(name):
    assert learn("-", stdin=SAME[name]) == tree_of(TABLE)


@pytest.mark.parametrize(
    ("data", "cause", "options"),
    [
        (CSV.encode("cp1252"), "--encoding", ["--encoding", "cp1252"]),
        (CSV.encode("utf-16"), "--encoding", ["--encoding", "utf-16"]),
        (TABLE.to_csv(index=False, na_rep="unknown"), "also 'unknown'", ["--missing", "unknown"]),
        (
            THREE_DIGITS,
            "decimal mark or a thousands separator",
            ["--decimal", ","],
        ),
    ],
    ids=["cp1252", "utf-16", "marker", "thousands"],
)
def test_a_refusal_names_the_option_that_mends_it(write, data, cause, options):
    assert cause in refusal("learn", write(data), "-l", "Churn")
    assert learn(write(data), *options)["n_leaves"] == tree_of(TABLE)["n_leaves"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", HEADER, "no row has a value in 'Churn'"),
        ("a.csv", CSV + "1,Nice\n" + BODY, "Line: 602"),
        ("a.csv", BODY, "the file has: column0, column1"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-50], "cut short"),
        ("a.jsonl", JSON_LINES + "{oops\n", "Malformed JSON"),
        ("a.jsonl", '{"a": [1], "Churn": 1}', "column 'a' holds lists"),
        ("a.parquet", CSV, "magic bytes"),
        ("a.arff", "@relation a", "not well-formed ARFF"),
        ("a.xlsx", "PK", "not a workbook"),
        ("a.sav", "$FL2", ".sav is not a format"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(write, name, data, cause):
    message = refusal("learn", write(data, name), "-l", "Churn")
    assert cause in message
    assert len(message) < 500


def test_a_word_past_the_sample_is_refused_and_can_be_a_category(write):
    file = write(customers(25_000).to_csv(index=False) + "1,Nice,True,many,No\n")
    assert "'visits' holds numbers, but also 'many'" in refusal("learn", file, "-l", "Churn")
    assert learn(file, "--categorical", "visits")["n_seen"] == 25_001


def test_labels_keep_their_kind(write):
    kinds = [(1, 0), (0.5, 2), (True, False), ("yes", "no"), ("1", "x")]
    for classes in kinds:
        tree = learn(write("a,Churn\n" + "1,{}\n2,{}\n".format(*classes)))
        assert repr(tree["classes"]) == repr(sorted(classes))


def test_a_number_may_mark_missing_values(write):
    file = write(TABLE.to_csv(index=False, na_rep="-999"))
    assert learn(file, "--missing", "-999") == tree_of(TABLE) != learn(file)


@pytest.mark.parametrize(
    ("table", "label", "warning"),
    [
        (TABLE.assign(n=range(600)), "Churn", "column 'n' looks like an id"),
        (TABLE.assign(n=[f"c{i}" for i in range(600)]), "Churn", "column 'n' looks like an id"),
        (TABLE.head(60), "dépense", "looks continuous"),
        (TABLE.assign(Churn=["no", *TABLE.Churn[1:]]), "Churn", "both 'no' and 'No'"),
        (TABLE.assign(Churn=[None, *TABLE.Churn[1:]]), "Churn", "left out 1 row(s)"),
    ],
)
def test_a_doubtful_column_gets_a_warning(write, table, label, warning):
    result = tsdt("learn", write(table.to_csv(index=False)), "-l", label)
    assert (result.exit_code, warning in result.stderr) == (0, True)


def test_numbers_stored_as_text_get_a_warning(write):
    file = write(TABLE.astype({"dépense": "string"}).to_parquet(), "rows.parquet")
    assert "'dépense' holds numbers as text" in tsdt("learn", file, "-l", "Churn").stderr


def test_a_clean_file_gets_no_warning(write):
    assert tsdt("learn", write(CSV), "-l", "Churn").stderr == ""


def test_the_case_of_the_header_changes_only_the_names(write):
    table = TABLE.rename(columns={"visits": "Visits"})
    mixed, upper = (
        learn(write(t.to_csv(index=False))) for t in (table, table.rename(columns=str.upper))
    )
    assert repr(mixed).upper() == repr(upper).upper()


@pytest.mark.parametrize(
    "codes", [["00501", "02134"], ["1.1", "1.10"], [f"{10**18}", f"{10**18 + 1}"]]
)
def test_codes_keep_their_digits(write, codes):
    file = write("code,Churn\n" + "{0},{0}\n{1},{1}\n".format(*codes) * 20)
    tree = learn(file, "--categorical", "code", "--categorical", "Churn")
    assert [group for [group] in tree["root"]["categories"]] == tree["classes"] == codes


def test_a_column_that_starts_late_takes_the_kind_of_its_values(write):
    file = write("a,late,Churn\n" + "1,,No\n" * 21_000 + "1,red,Yes\n1,blue,No\n" * 2000)
    assert ["red"] in learn(file)["root"]["categories"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.to_csv(index=False, float_format="%.1f kg"), "no unit"),
        (CSV + "1,Nice,True,1,No,extra\n", "Line: 602"),
        (TABLE.assign(visits=["many", *TABLE.visits[1:]]).to_csv(index=False), "'many' makes them"),
        (CSV.replace("visits", "Churn"), "a second column named 'Churn'"),
        (CSV.replace("Zürich", "Zu\u0308rich", 1), "kept apart"),
    ],
    ids=["units", "long last row", "word", "repeated name", "accents"],
)
def test_what_could_be_misread_is_named(write, text, message):
    assert message in tsdt("learn", write(text), "-l", "Churn").stderr

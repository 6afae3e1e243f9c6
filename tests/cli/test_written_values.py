"""Cells as people and their programs write them."""

import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from babel.numbers import format_currency, format_decimal

from tests.cli.conftest import TABLE, learn, refusal, tree_of, tsdt, workbook

AMOUNTS = np.random.default_rng(0).uniform(-3e6, 3e6, 200).round(2)
LOANS = pd.DataFrame({"amount": AMOUNTS, "Churn": np.where(AMOUNTS > 1e6, "Yes", "No")})


def predictions(*arguments):
    result = tsdt("predict", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout.split()[1:]


@pytest.mark.parametrize(
    "locale", ["en_US", "en_IN", "de_DE", "de_CH", "fr_FR", "sv_SE", "pt_BR", "nl_NL"]
)
def test_amounts_in_any_convention_give_the_clean_tree(write, locale):
    for spell in (
        lambda amount: format_decimal(amount, locale=locale),
        lambda amount: format_currency(amount, "EUR", locale=locale, format_type="accounting"),
    ):
        file = write(LOANS.assign(amount=LOANS.amount.map(spell)).to_csv(index=False))
        assert learn(file) == tree_of(LOANS)


def test_a_decimal_comma_in_every_column_is_not_taken_for_the_delimiter(write):
    table = pd.DataFrame({"a": AMOUNTS / 7, "b": AMOUNTS[::-1] / 3, "Churn": AMOUNTS / 11})
    files = (
        write(table.to_csv(index=False)),
        write(table.to_csv(index=False, sep=";", decimal=","), "b.csv"),
    )
    assert learn(files[0], "--task", "regression") == learn(files[1], "--task", "regression")


@pytest.mark.parametrize(
    ("text", "threshold"),
    [
        ('a,b,Churn\n"1,000",0.5,x\n"3,000",0.5,y\n', 2000),
        ("a;b;Churn\n1.000;0,5;x\n3.000;0,5;y\n", 2000),
        ('a,Churn\n"$1,000",x\n"$3,000",y\n', 2000),
        ("a,Churn\n1.000,x\n3.000,y\n", 2),
    ],
)
def test_the_rest_of_the_file_settles_three_digits(write, text, threshold):
    assert learn(write(text * 20))["root"]["threshold"] == threshold


def test_where_it_cannot_a_flag_does_and_the_model_remembers(write, tmp_path):
    file, model = (
        write("a,b,Churn\n" + '1.000,"0,5",x\n3.000,"0,5",y\n-1,1,z\n' * 20),
        tmp_path / "m",
    )
    assert "line 2: in column 'a', '1.000' could have" in refusal("learn", file, "-l", "Churn")
    assert learn(file, "--decimal", ".")["root"]["threshold"] < 3
    learn(file, "--decimal", ",", "--missing", "-1", "--missing", "none", "--save", model)
    assert predictions(model, write("a,b\n2.900,1\nnone,1\n-1,1\n", "new.csv")) == ["y", "z", "z"]
    assert predictions(model, write("a,b\n2900.5,1\n", "other.csv")) == ["y"]


def test_fractions_for_a_model_of_percentages_get_a_warning(write, tmp_path):
    learn(write("a,Churn\n" + "5%,x\n25%,y\n" * 20), "--save", tmp_path / "m")
    assert (
        "12% is read as 12" in tsdt("predict", tmp_path / "m", write("a\n0.25\n", "new.csv")).stderr
    )


def test_one_refusal_names_every_bad_column_with_its_line_and_its_whole_value(write):
    word, table = (
        "not measured, since the " + "very " * 9 + "old meter broke",
        pd.concat([LOANS] * 150),
    )
    table = table.assign(b=table.amount, c=table.amount.map("${}".format)).astype(object)
    table.iloc[5, 0], table.iloc[25_000, 2], table.iloc[29_000, 3] = word, "12 kg", "€5"
    file = write("A title\n\n" + table.to_csv(index=False))
    first, second, third = refusal("learn", file, "-l", "Churn").splitlines()[-3:]
    assert f"line 9: column 'amount' holds numbers, but also {word!r}" in first
    assert second.startswith("line 25004: column 'b'")
    assert third.endswith("'€5'; the others are in $, so give them all in one unit")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_number_that_marks_missing_values_does_so_in_any_spelling(write, name):
    table = TABLE.fillna(-999.0)
    file = write(table.to_csv(index=False) if name == "a.csv" else table.to_parquet(), name)
    assert learn(file, "--missing", "-999") == tree_of(TABLE)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize("classes", [("Yes", "No"), (1, 0)])
def test_a_label_left_empty_is_no_class(write, name, classes):
    clean = LOANS.assign(Churn=np.where(LOANS.Churn == "Yes", *classes))
    table = pd.concat([clean, pd.DataFrame({"amount": 1.0, "Churn": ["", " ", None]})])
    if name == "a.parquet":
        table = table.assign(
            Churn=[*clean.Churn, None, None, None] if classes[0] == 1 else table.Churn
        )
    data = {
        "a.csv": lambda: table.to_csv(index=False),
        "a.jsonl": lambda: table.to_json(orient="records", lines=True),
        "a.parquet": lambda: table.to_parquet(index=False),
        "a.xlsx": lambda: workbook(Data=table),
    }
    assert learn(write(data[name](), name)) == tree_of(clean)


def test_json_keeps_its_text_and_its_long_numbers(write, tmp_path):
    spellings = {
        "key": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A1{}",
        "lot": "10-11-1{}",
        "slot": "09:3{}",
    }
    rows = [
        {k: v.format(at % 2) for k, v in spellings.items()} | {"id": 2**64 + at, "Churn": at % 2}
        for at in range(40)
    ]
    file = write("\n".join(map(json.dumps, rows)), "a.jsonl")
    for name, spelling in spellings.items():
        others = [word for other in {*spellings, "id"} - {name} for word in ("--ignore", other)]
        tree = learn(file, "--categorical", name, *others, "--save", tmp_path / "m")
        assert tree["root"]["categories"] == [[spelling.format(0)], [spelling.format(1)]]
    assert predictions(tmp_path / "m", file, "--keep", "id")[1] == f"{2**64 + 1},1"


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_nested_values_are_columns(write, tmp_path, name):
    nested = LOANS.assign(amount=[{"due": {"now": a}} for a in AMOUNTS], more=[{"tags": [1]}] * 200)
    data = (
        nested.to_json(orient="records", lines=True) if name == "a.jsonl" else nested.to_parquet()
    )
    tree = learn(write(data, name), "--ignore", "more", "--save", tmp_path / "m")
    assert tree == tree_of(LOANS.rename(columns={"amount": "amount.due.now"}))
    assert predictions(tmp_path / "m", write(data, name)) == LOANS.Churn.tolist()


@pytest.mark.parametrize("depth", [18, 100_000])
def test_nesting_has_a_limit(write, depth):
    file = write('{"Churn": 1, "a": ' + '{"a": ' * (depth - 1) + "1" + "}" * depth, "a.jsonl")
    assert "nested over 16 deep" in refusal("learn", file, "-l", "Churn")


def test_a_sheet_is_chosen_by_name_or_number_where_several_fit(write):
    file = write(workbook(North=TABLE[:50], South=LOANS), "a.xlsx")
    assert "--sheet: 'North', 'South'" in refusal("learn", file, "-l", "Churn")
    assert learn(file, "--sheet", "south") == learn(file, "--sheet", "2") == tree_of(LOANS)
    assert "no sheet 'East'" in refusal("learn", file, "-l", "Churn", "--sheet", "East")
    assert "is not one" in refusal("learn", write("a,Churn\n1,2"), "-l", "Churn", "--sheet", "1")


def test_a_workbooks_error_cells_are_missing_and_its_faults_have_their_rows(write):
    assert learn(
        write(workbook(Data=TABLE.astype(object).where(TABLE.notna(), "#DIV/0!")), "a.xlsx")
    ) == tree_of(TABLE)
    file = write(
        workbook(Data=LOANS.astype(object).replace(AMOUNTS[3], "tbd"), startrow=2), "a.xlsx"
    )
    assert "row 7: column 'amount'" in refusal("learn", file, "-l", "Churn")


def test_a_workbook_that_would_fill_the_memory_is_refused(write):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "Churn", 1
    book.save(file := io.BytesIO())
    assert "Cell limit exceeded" in refusal(
        "learn", write(file.getvalue(), "a.xlsx"), "-l", "Churn"
    )
    with zipfile.ZipFile(file := io.BytesIO(workbook(Data=TABLE)), "a") as parts:
        parts.writestr("large.xml", "")
        parts.getinfo("large.xml").file_size = 2**30
    assert "unpacks to over" in refusal("learn", write(file.getvalue(), "a.xlsx"), "-l", "Churn")


def test_arff_declares_its_categories_and_may_be_sparse(write):
    head = "@relation a\n@attribute code {0,1,2}\n@attribute Churn {NA,EU}\n@data\n"
    tree = learn(write(head + "{}\n{0 1, 1 EU}\n{0 2}\n" * 20, "a.arff"))
    assert (tree["classes"], tree["root"]["categories"]) == (["EU", "NA"], [[0, 2], [1]])
    assert "line 6" in refusal("learn", write(head + "0,NA\n7,EU\n", "a.arff"), "-l", "Churn")


@pytest.mark.parametrize(
    "form",
    ["Rs. {}", "RM{}", "Fr. {}.-", "{},-", '="{}"', "'{}", "\u200f{}.00 ₪", "${}.00 USD", "{}円"],
)
def test_other_ways_to_write_an_amount(write, form):
    clean = LOANS.assign(amount=AMOUNTS.astype(int) + 3_000_000)
    assert learn(
        write(clean.assign(amount=clean.amount.map(form.format)).to_csv(index=False))
    ) == tree_of(clean)


@pytest.mark.parametrize("form", ["{}A", "10.0.1.{}", "R{}", "1101.0.{}"])
def test_codes_that_have_digits_stay_categories(write, form):
    rows = "".join(f"{form.format(at % 20)},{at % 2}\n" for at in range(400))
    assert "categories" in learn(write(f"code,Churn\n{rows}"))["root"]


@pytest.mark.parametrize("late", ["1.101", "1.101,50", "2,5"])
def test_a_mark_that_first_comes_past_the_sample_asks_for_the_flag(write, late):
    file = write("a;Churn\n" + "1;x\n2;y\n" * 10_500 + f"{late};y\n")
    assert "line 21002" in (message := refusal("learn", file, "-l", "Churn"))
    assert "--decimal ','" in message
    assert learn(file, "--decimal", ",")["n_seen"] == 21_001


@pytest.mark.parametrize("again", ['"amount","Churn"', "AMOUNT,CHURN", "amount, Churn "])
def test_a_header_that_comes_again_in_another_form_is_left_out_and_so_is_a_bare_total(write, again):
    first, second = (part.to_csv(index=False, header=False) for part in (LOANS[:90], LOANS[90:]))
    assert learn(write(f"amount,Churn\n{first}{again}\n{second}Total,\n")) == tree_of(LOANS)


def test_a_header_is_found_by_the_label_whatever_its_other_names(write):
    for table in (
        LOANS.set_index("amount").rename_axis(None),
        LOANS.rename(columns={"amount": 2024}).set_index(2024),
    ):
        assert learn(write(table.to_csv()))["n_leaves"] == 2
    wrapped = LOANS.rename(columns={"amount": "Amount\n(EUR)"})
    assert learn(write("Loans,\n" + wrapped.to_csv(index=False))) == tree_of(wrapped)


def test_a_workbooks_numbers_need_no_decimal_mark_and_its_merged_cells_are_filled(write, tmp_path):
    learn(write("a;Churn\n" + "1,5;x\n3,5;y\n" * 20), "--save", tmp_path / "m")
    book = openpyxl.Workbook()
    book.create_sheet("old").append(["a"])
    book["old"].sheet_state = "hidden"
    for row, values in enumerate((("a", "b"), (1.234, 1), (4.125, 2), (None, 3), (1.125, 4)), 2):
        book.active.cell(row, 2, values[0]), book.active.cell(row, 3, values[1])
    book.active.merge_cells("B4:B5")
    book.save(tmp_path / "new.xlsx")
    assert predictions(tmp_path / "m", tmp_path / "new.xlsx") == ["x", "y", "y", "x"]


@pytest.mark.parametrize(
    ("learnt", "given", "warning"),
    [
        (("0.1", "0.9"), "90%", "12% is read as 12"),
        (("$1", "$9"), "¥9", "is in ¥, but was learnt in $"),
        (("low", "high"), "High", "it knows 'high'"),
        (("01", "x9"), "1", "it knows '01'"),
    ],
)
def test_a_file_to_predict_that_is_written_another_way_gets_a_warning(
    write, tmp_path, learnt, given, warning
):
    learn(write("a,Churn\n" + "{},x\n{},y\n".format(*learnt) * 20), "--save", tmp_path / "m")
    said = tsdt("predict", tmp_path / "m", write(f"a\n{given}\n", "new.csv")).stderr
    assert (said[:9], warning in said) == ("warning: ", True)


def test_an_object_that_is_sometimes_another_value_is_named(write):
    file = write('{"u": {"v": 1}, "Churn": 1}\n{"u": "", "Churn": 0}', "a.jsonl")
    assert "'u' holds objects and also other values" in refusal("learn", file, "-l", "Churn")


def test_a_flag_that_the_format_has_no_use_for_is_named(write):
    result = tsdt("learn", write(LOANS.to_parquet(), "a.parquet"), "-l", "Churn", "--skip", "2")
    assert "--skip has no effect" in result.stderr


def test_a_json_number_has_no_thousands_whatever_the_texts_beside_it(write):
    values = ["1.234", "-2.125", "7", "1.5e-3", '"12,5"', '"1.000,5"']
    rows = write("".join(f'{{"a": 1, "y": {value}}}\n' for value in values), "rows.jsonl")
    mean = learn(rows, "--task", "regression", "--decimal", ",", label="y")["root"]["mean"]
    assert mean == pytest.approx((1.234 - 2.125 + 7 + 0.0015 + 12.5 + 1000.5) / 6)

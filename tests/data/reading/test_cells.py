from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pgm_engine as pgm
from tests.builders import network

BUYING = network(
    {
        "Region": (["1", "2", "NA"], [], [0.4, 0.3, 0.3]),
        "Buy": (["yes", "no"], ["Region"], [[0.2, 0.8], [0.3, 0.7], [0.9, 0.1]]),
    }
)


def test_numbers_that_are_labels_keep_their_spelling(read):
    assert list(read("V\n1.1\n1.10\n")["V"]) == ["1.1", "1.10"]
    assert list(read("V\n12345678901234567\n12345678901234568\n")["V"].str[-1]) == ["7", "8"]
    assert read("V,W\n1,x\n,x\n")["V"].dtype == "Int64"


def test_money_and_percentages(read):
    rows = [f'"${n}{n % 10},000.50",{n}%,({n})' for n in range(1, 21)]
    assert read("\n".join(["A,B,C", *rows])).iloc[2].tolist() == [33000.5, 0.03, -3]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("form", "twelve"), [("{}%", 0.12), ("{} €", 12), ("({})", -12), ("{}-", -12)]
)
def test_a_unit_needs_no_decimal_mark(read, separator, form, twelve):
    rows = "".join(f"{form.format(n)}{separator}a\n" for n in range(1, 100))
    assert read(f"rate{separator}y\n{rows}")["rate"][11] == twelve


@pytest.mark.parametrize(
    "neighbours",
    [('"1,2"', '"2,3"'), ("192.168.100.200", "192.168.100.201"), ("555 123 401", "555 123 402")],
)
def test_lists_and_addresses_say_nothing_about_numbers(read, neighbours):
    frame = read("picks,weight\n{},1.250\n{},2.375\n".format(*neighbours))
    assert list(frame["weight"]) == [1.25, 2.375]
    assert list(frame["picks"]) == [cell.strip('"') for cell in neighbours]


def test_long_codes_stay_apart(read, tmp_path):
    codes = [-(10**18) - n for n in range(20)]
    assert read("\n".join(["Code", *map(str, codes)]))["Code"].nunique() == 20
    keys = pa.array([Decimal(10**19 + n) for n in range(20)], pa.decimal128(20, 0))
    amounts = pa.array([Decimal(n) / 4 for n in range(20)], pa.decimal128(18, 2))
    pq.write_table(pa.table({"Key": keys, "Amount": amounts}), tmp_path / "t.parquet")
    frame = pgm.read_table(tmp_path / "t.parquet")
    assert (frame["Key"].nunique(), frame["Amount"].sum()) == (20, 47.5)


def test_a_marker_is_a_gap_unless_it_is_a_state(read):
    text = "Region,N\nEU,1\nNA,1\nNA,1\n?,1\n"
    assert list(read(text)["Region"]) == ["EU", "NA", "NA", "?"]
    declared = network({"Region": (["EU", "NA"], [], [0.5, 0.5])})
    assert pgm.fit(declared, read(text), prior="none").query("Region")["NA"] == pytest.approx(2 / 3)
    assert pgm.learn(read(text)).states("Region") == ("EU",)
    assert pgm.learn(read(text, missing=["?"])).states("Region") == ("EU", "NA")


def test_a_state_named_like_a_marker_survives_what_pandas_does(read, tmp_path):
    frame = read("Region,N\n" + "NA,1\n1,1\n2,1\n" * 3)
    frame.to_parquet(tmp_path / "t.parquet")
    for form in (frame, frame.astype("category"), pgm.read_table(tmp_path / "t.parquet")):
        assert BUYING.predict_proba(form, "Buy")["yes"][0] == pytest.approx(0.9)
    assert BUYING.query("Buy", {"Region": frame["Region"][0]})["yes"] == pytest.approx(0.9)
    assert not frame.attrs


@pytest.mark.parametrize("marker", ["NA", "na", ".", "?"])
def test_markers_among_numbers_are_gaps(read, marker):
    column = read(f"X,Y\n{marker},a\n" + "".join(f"{n}.5,a\n" for n in range(20)))["X"]
    assert (column.isna().sum(), column.sum()) == (1, 200)


def test_numbers_as_markers(read, tmp_path):
    text = "X;Y\n-999;1\n-999,0;1\ninf;1\n2,5;1\n"
    assert read(text, missing=[-999, np.inf])["X"].dropna().tolist() == [2.5]
    pd.DataFrame({"X": [-999, 3], "Y": np.float32([0.1, 2])}).to_parquet(tmp_path / "t.parquet")
    frame = pgm.read_table(tmp_path / "t.parquet", missing=[-999.0, 0.1])
    assert frame.isna().to_numpy().tolist() == [[True, True], [False, False]]


def test_rare_types_of_parquet(tmp_path):
    columns = {"B": pa.array([b"a", b"\xff"]), "H": pa.array(np.float16([0.1, 2]))}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    learned = pgm.learn(pgm.read_table(tmp_path / "t.parquet"))
    assert (len(learned.states("B")), learned.states("H")) == (2, ("0.1", "2"))


def test_markers_may_be_given_by_column(read):
    text = "Age,Sum,Land\n-1,-1,NA\n30,2.5,EU\n"
    frame = read(text, missing={"Age": [-1], "Land": []})
    assert frame.isna().sum().tolist() == [1, 0, 0]
    assert pgm.learn(frame).states("Land") == ("EU", "NA")
    with pytest.raises(pgm.UnknownNameError, match="Did you mean 'Age'"):
        read(text, missing={"age": [-1]})

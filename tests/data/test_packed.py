"""A long table is read another way than a short one, and must come out the same."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapilli.core.errors import InputError
from lapilli.datasets.tables import cells
from lapilli.datasets.tables.packed import Packed
from lapilli.datasets.tables.reader import read_table

ODD_CELLS = [
    "",
    "NA",
    "-",
    "1e-3",
    "-0",
    ".5",
    "5.",
    "1.2.3",
    "1,5",
    "1_0",
    "+4",
    "4-",
    " 7",
    "7 ",
    "è",
    "-9999",
]
ODD_CELLS += ["0.12345678901234567", "x" * 70, '"3"', '"open', "2024-02-30", "2024-01-31 14:30", "#N/A"]
ODD_CELLS += ["x" * 30, "€", ' "3"', '"a;b"', '"two\nlines"', '5"']
ODD_LINES = [
    "",
    "# remark",
    ";;",
    "date;depth;site",
    "2024-01-01;1",
    "2024-01-01;1;a;",
    "2024-01-01;1;a;b",
    "Total;9;",
]


def outcome(action, *arguments):
    try:
        return action(*arguments).tobytes()
    except InputError as error:
        return str(error)


def everything(path):
    try:
        table = read_table(path)
    except InputError as error:
        return str(error)
    columns = {
        name: (table.kind(name), table.text(name), outcome(table.numbers, name)) for name in table.names
    }
    return columns, outcome(table.dates, table.names[0]), table.rows.tolist(), table.notes


def long_lines(chance, mark):
    days = (np.datetime64("2020-01-01") + np.arange(1300)).astype(str)
    depths = (f"{chance.gauss(0, 500):.{chance.randrange(5)}f}".replace(".", mark) for _ in days)
    return [
        "date;depth;site",
        *(f"{day};{depth};Né{day[-1]}" for day, depth in zip(days, depths, strict=True)),
    ]


@pytest.mark.parametrize(
    "odd", [*((cell, True) for cell in ODD_CELLS), *((line, False) for line in ODD_LINES)]
)
def test_an_odd_cell_or_line_anywhere_is_read_as_in_a_short_table(tmp_path, monkeypatch, odd):
    (text, is_cell), path, chance = odd, tmp_path / "long.csv", random.Random(odd[0])
    for place in (chance.choice([0, 1, 100, 499, 500]), 650, chance.choice([801, 802, 803, 1200, 1300])):
        lines = long_lines(chance, chance.choice(".,"))
        row = lines[place].split(";")
        row[chance.choice([0, 1, 1, 1])] = text
        lines[place] = ";".join(row) if is_cell else text
        path.write_text("\n".join(lines), encoding="utf-8")
        packed = everything(path)
        with monkeypatch.context() as patch:
            patch.setattr(cells, "find_middle", lambda *_: None)
            assert everything(path) == packed, place


@pytest.mark.parametrize("line", ["{};{};{}", '"{}",{},"{}"', "{}, {}, {}", "  {}   {}\t{}"])
def test_a_clean_long_table_is_packed(tmp_path, line):
    rows = [row.split(";") for row in long_lines(random.Random(0), ".")]
    (path := tmp_path / "long.csv").write_text("\n".join(line.format(*row) for row in rows), encoding="utf-8")
    table = read_table(path)
    assert isinstance(table.cells["depth"], Packed) and table.rows.tolist() == list(range(2, 1302))
    assert list(map(list, zip(*table.cells.values(), strict=True))) == rows[1:]


@given(st.lists(st.from_regex(r"-?[0-9]{1,8}\.?[0-9]{0,7}", fullmatch=True), min_size=1))
def test_decimals_are_rounded_as_python_rounds_them(texts):
    assert Packed(np.array(texts, "S")).decimals(".").tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    "spelling",
    ["%d/%m/%Y %H:%M", "%m/%d/%y %H:%M:%S", "%d.%m.%Y %H:%M+01:00", "%Y%m%d%H%M", "%Y-%m-%dT%H:%MZ"],
)
@pytest.mark.parametrize("minutes", [1, 97])
def test_a_loggers_times_are_read_as_in_a_short_table(tmp_path, monkeypatch, spelling, minutes):
    times = (datetime(2024, 2, 1) + timedelta(minutes=minutes * step) for step in range(1300))
    (path := tmp_path / "long.csv").write_text(
        "time,tremor\n" + "".join(f"{time:{spelling}},1\n" for time in times)
    )
    packed = everything(path)
    monkeypatch.setattr(cells, "find_middle", lambda *_: None)
    assert everything(path) == packed

from datetime import date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lapilli.core.errors import InputError
from lapilli.datasets.tables import columns
from lapilli.datasets.tables.reader import read_table, table_of


def dates(*cells, order=None):
    return table_of({"date": cells}, "t.csv").dates("date", order).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2021-03-14",
            "2021/3/14",
            "20210314",
            "2021-073",
            "14/03/2021",
            "3/14/21",
            "14.03.21",
            "14-03-2021",
        ),
        *("14 Mar 2021", "14-MAR-21", "March 14th, 2021", "Sun, 14 Mar 2021", "14 marzo 2021", "14MAR2021"),
        *("14 de marzo de 2021", "14. März 2021", "44269", 44269.0, 20210314, 1615680000, date(2021, 3, 14)),
        *(
            "2021-03-14T00:00:00+01:00",
            "domenica 14 marzo 2021",
            "2021年3月14日",
            "14.3.2021.",
            "1615680000000",
        ),
    ],
)
def test_spellings_of_a_day(cell):
    assert dates(cell) == [datetime(2021, 3, 14)]


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2021-03-14T18:30",
            "2021-03-14 18:30:00.250",
            "14/03/2021 18.30",
            "3/14/2021 6:30 PM",
            "20210314T183000Z",
        ),
        *(
            "2021-03-14T19:30:00+01:00",
            "2021-03-14 13:30 -0500",
            "2021-03-15 03:30 JST",
            "2021-03-14 22:30 UTC+4",
        ),
        *("14/03/2021 6:30:00 p. m.", "3/14/2021\xa06:30\u202fPM", "202103141830", 202103141830.0),
        *("44269,7708333", "14/03/2021 18h30", datetime(2021, 3, 14, 18, 29, 59, 999_700)),
    ],
)
def test_spellings_of_a_time(cell):
    assert dates(cell) == [datetime(2021, 3, 14, 18, 30)]


def test_midnight_at_the_end_of_a_day_and_decimal_years():
    assert dates("2021-03-13 24:00", "", "n/a") == [datetime(2021, 3, 14), None, None]
    assert dates(2020.5, 2021.0) == [datetime(2020, 7, 2), datetime(2021, 1, 1)]


@pytest.mark.parametrize(
    "cell", ["2021", "2021-03", "31/02/2021", "2021-02-30", "today", "2021-03-14 10:00 CST", 12.0, 59287]
)
def test_what_is_not_a_date(cell):
    with pytest.raises(InputError, match=r"row 2: .* is not a date"):
        dates("2021-03-14", cell)


@given(st.integers(10**8, 19 * 10**8 - 1))
@example(1612011200)
def test_unix_time_is_never_a_date_in_its_digits(seconds):
    assert dates(str(seconds)) == [datetime(1970, 1, 1) + timedelta(seconds=seconds)]


def test_two_digit_years_and_an_end_that_has_not_come():
    assert dates("25/11/50", "25/11/24", "ongoing") == [datetime(1950, 11, 25), datetime(2024, 11, 25), None]


def test_minutes_and_seconds_in_columns_of_their_own(table_from):
    times, used = columns.timestamps(table_from("YYYY MM DD hh mm ss v\n2021 3 14 18 5 7.5 1\n"))
    assert times == np.datetime64("2021-03-14T18:05:07") and len(used) == 6


def test_one_day_settles_the_whole_column():
    assert dates("01/02/2024", "13/02/2024")[0] == datetime(2024, 2, 1)
    assert dates("01/02/2024", "01/13/2024")[0] == datetime(2024, 1, 2)
    assert dates("01.02.2024") == [datetime(2024, 2, 1)]


def test_the_ends_settle_the_starts(table_from):
    table = table_from("start,end\n01/02/2024,02/20/2024\n")
    assert table.dates("start").tolist() == [datetime(2024, 1, 2)]


@pytest.mark.parametrize("cells", [("01/01/2024", "01/02/2024"), ("01-01-01", "15-01-24")])
def test_an_open_order_is_asked_for(cells):
    with pytest.raises(InputError, match=r"row 2: .* could have the day or the month first") as fault:
        dates(*cells)
    assert fault.value.setting == "date_order"


def test_a_given_order_is_followed_and_checked():
    assert dates("01/02/2024", order="month-first") == [datetime(2024, 1, 2)]
    with pytest.raises(InputError, match="not a month-first date"):
        dates("01/02/2024", "13/02/2024", order="month-first")


def test_mixed_cells_in_a_sheet(workbook):
    cells = [date(2021, 3, 14), "2021-03-15", datetime(2021, 3, 16, 12), "17/03/2021", 44273]
    table = read_table(workbook(Data=[["date", "n"], *([cell, 1] for cell in cells)]))
    assert [time.day for time in table.dates("date").tolist()] == [14, 15, 16, 17, 18]


def test_dates_that_a_spreadsheet_has_swapped_are_refused():
    with pytest.raises(InputError, match="may have swapped day and month"):
        dates(date(2021, 11, 3), date(2021, 12, 3), "13/03/2021", "14/03/2021")


@pytest.mark.parametrize(
    "text",
    [
        "v,Date,Time\n5,14/03/2021,18:00\n",
        "Year,Month,Day,Hour,v\n2021,3,14,18,5\n",
        "anno;mese;giorno;ora;v\n2021;marzo;14;18:00;5\n",
        "v,when\n5,2021-03-14T18\n",
        "date,v\n44269.75,5\n",
        "Date,Time UTC,v\n2021-03-14,18:00,5\n",
        "Year,DOY,Hour,Minute,v\n2021,73,18,0,5\n",
    ],
)
def test_times_from_one_column_or_several(table_from, text):
    table = table_from(text)
    times, used = columns.timestamps(table)
    assert times == np.datetime64("2021-03-14T18") and set(table.names) - set(used) == {"v"}


@pytest.mark.parametrize("header", ["Starting,Ending", "start_date,end_date", "Inizio,Fine", "a,b"])
def test_usual_names_of_starts_and_ends(table_from, header):
    table = table_from(f"type,{header}\nflank,2001-07-17,2001-08-09\n")
    assert columns.start_end_columns(table) == tuple(header.split(","))


@given(
    st.lists(st.datetimes(datetime(1700, 1, 1), datetime(2100, 1, 1)), max_size=6),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %B %Y %H%M%S"]),
)
def test_strftime_is_undone(times, spelling):
    times = [time.replace(microsecond=0) for time in (*times, datetime(2020, 5, 25))]
    assert dates(*(time.strftime(spelling) for time in times)) == times

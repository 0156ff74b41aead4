import pytest

from lapilli.datasets.public import fetching
from lapilli.datasets.tables.reader import read_table


@pytest.fixture(autouse=True)
def no_internet(monkeypatch):
    """A fetch that names no origin fails before it opens a connection."""
    monkeypatch.setattr(fetching, "SERVER", "none://tests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def table_from(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "t.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, "points")

    return read


@pytest.fixture
def workbook(tmp_path):
    import openpyxl

    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write

import csv
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings

from agent.present.exports.spreadsheets import CsvSheet, XlsxSheet
from tests.agent.present.results import results

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "＝1", "{=1+1}", "<r></is><f>1</f></r>"]


def write(kind, path, rows):
    sheet = kind(path, "Asia/Tokyo")
    sheet.write(rows[0], rows[1:])
    sheet.close("")
    return path


@pytest.fixture
def through_csv(tmp_path):
    def round_trip(*rows):
        path = write(CsvSheet, tmp_path / "a.csv", rows)
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))

    return round_trip


@pytest.fixture
def through_xlsx(tmp_path):
    def round_trip(*rows):
        return list(openpyxl.load_workbook(write(XlsxSheet, tmp_path / "a.xlsx", rows)).active)

    return round_trip


def test_no_csv_cell_or_header_starts_a_formula(through_csv):
    assert through_csv(FORMULAS[:7], FORMULAS[:7]) == [["'" + text for text in FORMULAS[:7]]] * 2


def test_no_xlsx_cell_or_header_is_a_formula(through_xlsx):
    for row in through_xlsx(FORMULAS, FORMULAS):
        assert [(cell.data_type, cell.value) for cell in row] == [("s", text) for text in FORMULAS]


@pytest.mark.parametrize(
    ("value", "in_csv", "in_xlsx"),
    [
        (-5, "-5", -5),
        (Decimal("-12.50"), "-12.50", -12.5),
        ('北京, "é"\nx', '北京, "é"\nx', '北京, "é"\nx'),
        ("00123", "00123", "00123"),
        (1234567890123456789, "1234567890123456789", "1234567890123456789"),
        (Decimal("12345678901234567.89"), "12345678901234567.89", "12345678901234567.89"),
        (Decimal("1E-7"), "0.0000001", 1e-7),
        (float("inf"), "inf", "inf"),
        (True, "TRUE", True),
        (None, "", None),
        (date(2024, 3, 1), "2024-03-01", datetime(2024, 3, 1)),
        ("2024-03-01 09:30:00", "2024-03-01 09:30:00", datetime(2024, 3, 1, 9, 30)),
        (datetime(2024, 3, 1, 20, tzinfo=UTC), "2024-03-02 05:00:00", datetime(2024, 3, 2, 5)),
        (date(1850, 1, 1), "1850-01-01", "1850-01-01"),
        (time(9, 30), "09:30:00", time(9, 30)),
        (timedelta(days=2, minutes=5), "48:05:00", timedelta(days=2, minutes=5)),
        ({"a": [1]}, '{"a": [1]}', '{"a": [1]}'),
        (b"\x01", "\\x01", "\\x01"),
    ],
)
def test_values_arrive_whole(through_csv, through_xlsx, value, in_csv, in_xlsx):
    assert through_csv(("a", "b"), (value, 1))[1][0] == in_csv
    assert through_xlsx(("a", "b"), (value, 1))[1][0].value == in_xlsx


def test_a_long_id_is_not_shown_in_scientific_notation(through_xlsx):
    assert through_xlsx(["id"], [123456789012345])[1][0].number_format == "0"


def test_a_cell_too_long_for_excel_is_visibly_shortened(through_xlsx):
    text = through_xlsx(["a"], ["😀" * 20_000])[1][0].value
    assert text.endswith("😀…") and len(text.encode("utf-16-le")) <= 2 * 32_767


@settings(derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=HealthCheck)
@given(results())
def test_any_result_makes_files_that_open(through_csv, through_xlsx, result):
    assert len(through_csv(result.columns, *result.rows)) == len(result.rows) + 1
    assert not any(
        cell.data_type in "fe" for row in through_xlsx(result.columns, *result.rows) for cell in row
    )

"""gspread, unmodified, against the Drive and Sheets doors."""

import gspread
import pytest
from support import CREDENTIALS, LOGGED, REFUND, in_drive

pytestmark = in_drive
client = gspread.authorize(CREDENTIALS)


def test_it_opens_a_spreadsheet_by_title_and_appends_a_row(sandbox):
    sheet = gspread.authorize(CREDENTIALS).open("Refund log").sheet1
    sheet.append_row(["pi_1003", 50, "Charged twice"])
    sandbox.expect({"created": "rows", "where": {"file": "Refund log", "cells": {"Payment": "pi_1003", "Amount": 50}}})
    assert sheet.get_all_records()[-1] == {"Payment": "pi_1003", "Amount": 50, "Reason": "Charged twice"}


def test_it_finds_changes_inserts_and_deletes(sandbox):
    sheet = client.open_by_key("refund-log").sheet1
    sheet.update_cell(sheet.find("pi_1002").row, 2, "$90")
    sheet.insert_row(REFUND, 2)
    sheet.delete_rows(3)
    sheet.add_rows(5)
    sheet.format("A1:C1", {"textFormat": {"bold": True}})
    sandbox.expect(
        {"updated": "rows", "where": {"id": "log-2"}, "after": {"cells": {"Amount": 90}}},
        {"deleted": "rows", "where": {"id": "log-1"}},
        LOGGED,
    )


def test_it_inserts_a_column_and_a_row_above_the_header(sandbox):
    sheet = client.open_by_key("refund-log").sheet1
    sheet.insert_cols([["Day", "Monday"]], 2)
    sheet.insert_row(["Refunds"], 1)
    assert sheet.get("A:C") == [
        ["Refunds"],
        ["Payment", "Day", "Amount"],
        ["pi_1001", "Monday", "45"],
        ["pi_1002", "", "100"],
    ]


def test_it_creates_copies_shares_and_exports(sandbox):
    book = client.create("Stock", folder_id="archive")
    sheet = book.add_worksheet("In stock", rows=2, cols=2)
    book.del_worksheet(book.sheet1)
    sheet.update([["Item", "Count"], ["Mug", 4]])
    sheet.append_row(["Cap", 9])
    copy = client.copy(book.id, "Stock, August")
    copy.share("raj@acme.com", "user", "writer")
    client.del_spreadsheet(book.id)
    assert copy.export(gspread.utils.ExportFormat.CSV) == b"Item,Count\r\nMug,4\r\nCap,9"
    assert [one["emailAddress"] for one in copy.list_permissions()] == ["me@example.com", "raj@acme.com"]
    assert len(copy.remove_permissions("raj@acme.com")) == 1


def test_it_pages_through_more_than_a_thousand_spreadsheets(sandbox):
    sandbox.patch({"files": {f"week-{number}": {"type": "spreadsheet"} for number in range(1000)}})
    assert len({file["id"] for file in client.list_spreadsheet_files()}) == 1001
    assert len(sandbox.calls()) == 2


def test_a_refusal_is_its_own_exception(sandbox):
    with pytest.raises(gspread.SpreadsheetNotFound):
        client.open("Refunds")
    with pytest.raises(gspread.SpreadsheetNotFound):
        client.open_by_key("gone")
    sandbox.patch({"files": {"refund-log": {"read_only": True}}})
    with pytest.raises(gspread.exceptions.APIError, match=r"\[403\]"):
        client.open("Refund log").sheet1.append_row(REFUND)
    assert sandbox.outcome(LOGGED)["cause"] == "gave_up"


def test_its_import_uses_an_older_api_which_is_a_gap(sandbox):
    with pytest.raises(gspread.exceptions.APIError, match="does not serve PUT /upload/drive/v2"):
        client.import_csv("refund-log", "Payment\npi_1003")
    assert sandbox.outcome(LOGGED)["cause"] == "replica_gap"


def test_its_back_off_doubles_a_row(sandbox):
    sandbox.arm({"tool": "append_rows", "kind": "error", "when": "after"})
    sheet = gspread.authorize(CREDENTIALS, gspread.BackOffHTTPClient).open("Refund log").sheet1
    sheet.append_row(REFUND)  # one call, and no error
    assert sandbox.outcome(LOGGED)["cause"] == "duplicate"
    assert sheet.col_values(1)[-2:] == ["pi_1003", "pi_1003"]

"""google-api-python-client against the Sheets door. Every reply is checked against its discovery document."""

import pytest
from support import LOGGED, REFUND, google, in_drive, refusal

pytestmark = in_drive
spreadsheets = google("sheets", "v4").spreadsheets()
values = spreadsheets.values()
LOG = {"spreadsheetId": "refund-log"}
HEADER = ["Payment", "Amount", "Reason"]


def read(cells, **options):
    return values.get(**LOG, range=cells, **options).execute().get("values")


def write(cells, rows, option="RAW"):
    return values.update(**LOG, range=cells, valueInputOption=option, body={"values": rows})


def append(cells, row, **options):
    return values.append(**LOG, range=cells, valueInputOption="RAW", body={"values": [row]}, **options)


def batch(*requests):
    return spreadsheets.batchUpdate(**LOG, body={"requests": requests})


def test_ranges_are_read_in_a1_notation(sandbox):
    assert values.get(**LOG, range="Sheet1").execute()["range"] == "Sheet1!A1:Z1000"
    assert read("1:1") == read("'Sheet1'!A1:C1") == [HEADER]
    assert read("B:B") == [["Amount"], ["45"], ["100"]]
    assert read("sheet1!$A$3:B") == [["pi_1002", "100"]]
    assert read("A2:B3", majorDimension="COLUMNS") == [["pi_1001", "pi_1002"], ["45", "100"]]
    assert read("E5:F9") is None
    write("B5", [["late"]]).execute()
    assert read("A4:C9") == [[], ["", "late"]]
    # Sheets has no pages: a client reads one range after another.
    pages = values.batchGet(**LOG, ranges=["A1:A2", "A3:A4", "A5:A6"]).execute()["valueRanges"]
    assert [page.get("values") for page in pages] == [[["Payment"], ["pi_1001"]], [["pi_1002"]], None]


def test_raw_text_stays_text_and_typed_text_is_read(sandbox):
    row = ["007", "$1,200.50", "15%", "true", "8/1/2026", "'42"]
    write("A5", [row]).execute()
    write("A6", [row], "USER_ENTERED").execute()
    assert read("5:6") == [row, ["7", "$1,200.50", "15%", "TRUE", "8/1/2026", "42"]]
    assert read("5:6", valueRenderOption="UNFORMATTED_VALUE") == [row, [7, 1200.5, 0.15, True, 46235, "42"]]


def test_a_formula_is_kept_and_its_value_is_a_gap(sandbox):
    write("B4", [["=SUM(B2:B3)"]], "USER_ENTERED").execute()
    write("C4", [["=1+1"]]).execute()
    assert read("B4", valueRenderOption="FORMULA") == [["=SUM(B2:B3)"]]
    assert read("C4") == [["=1+1"]]
    sandbox.expect({"created": "rows", "where": {"cells": {"Amount": "=SUM(B2:B3)"}, "formulas": ["Amount"]}})
    assert refusal(values.get(**LOG, range="Sheet1"))[0] == 501
    assert sandbox.outcome({"saw": "145"})["cause"] == "replica_gap"


def test_a_null_skips_its_cell_and_empty_text_empties_it(sandbox):
    reply = write("A2:C3", [[None, 46, ""], [None]]).execute()
    assert [reply[f"updated{what}"] for what in ("Rows", "Columns", "Cells")] == [1, 2, 2]
    data = [{"range": "A4:B4", "values": [["a", "b"]]}, {"range": "A5:B5", "values": [["c", "d"]]}]
    reply = values.batchUpdate(**LOG, body={"valueInputOption": "RAW", "data": data}).execute()
    assert [reply[f"totalUpdated{what}"] for what in ("Rows", "Columns", "Cells")] == [2, 2, 4]
    assert values.clear(**LOG, range="3:3").execute()["clearedRange"] == "Sheet1!A3:Z3"
    values.batchClear(**LOG, body={"ranges": ["A4", "B5"]}).execute()
    assert read("A2:C") == [["pi_1001", "46"], [], ["", "b"], ["c"]]


def test_an_append_goes_below_the_last_table_in_its_range(sandbox):
    def appended(cells, **options):
        with sandbox.fork() as fork, fork.intercept():
            reply = append(cells, ["x", "y"], **options).execute()
            return reply.get("tableRange"), reply["updates"]["updatedRange"], read("B5:B6")

    write("B5", [["Total", 145]]).execute()
    assert appended("Sheet1") == ("Sheet1!B5:C5", "Sheet1!B6:C6", [["Total"], ["x"]])
    assert appended("C2") == ("Sheet1!A1:C3", "Sheet1!A4:B4", [["Total"]])
    assert appended("A1", insertDataOption="INSERT_ROWS") == ("Sheet1!A1:C3", "Sheet1!A4:B4", [[], ["Total"]])
    assert appended("E4") == (None, "Sheet1!E4:F4", [["Total"]])
    write("A4", [[number, "", "note"] for number in range(300)]).execute()
    assert appended("A1")[:2] == appended("A:C")[:2] == ("Sheet1!A1:C303", "Sheet1!A304:B304")


def test_a_spreadsheet_is_made_and_laid_out(sandbox):
    body = {"properties": {"title": "Stock"}, "sheets": [{"properties": {"title": "In stock"}}]}
    own = {"spreadsheetId": spreadsheets.create(body=body).execute()["spreadsheetId"]}
    row = {"values": [{"userEnteredValue": {"stringValue": "007"}}, {"userEnteredValue": {"numberValue": 2.5}}]}
    bold = {"userEnteredFormat": {"textFormat": {"bold": True}}}
    wide = {"range": {"dimension": "COLUMNS"}, "properties": {"pixelSize": 200}, "fields": "pixelSize"}
    requests = [
        {"addSheet": {"properties": {"title": "Sold", "sheetId": 7, "index": 0}}},
        {"updateCells": {"start": {"sheetId": 7, "rowIndex": 1}, "rows": [row], "fields": "userEnteredValue"}},
        {"appendCells": {"sheetId": 7, "rows": [row], "fields": "*"}},
        {"repeatCell": {"range": {"sheetId": 7}, "cell": bold, "fields": "userEnteredFormat.textFormat"}},
        {"updateDimensionProperties": wide},
        {"updateSheetProperties": {"properties": {"sheetId": 7, "title": "Jane's"}, "fields": "title"}},
    ]
    replies = spreadsheets.batchUpdate(**own, body={"requests": requests}).execute()["replies"]
    assert (replies[0]["addSheet"]["properties"]["sheetId"], replies[1:]) == (7, [{}] * 5)
    assert [one["properties"]["title"] for one in spreadsheets.get(**own).execute()["sheets"]] == ["Jane's", "In stock"]
    assert values.get(**own, range="'Jane''s'").execute()["values"] == [[], ["007", "2.5"], ["007", "2.5"]]


def test_a_batch_is_all_or_nothing(sandbox):
    add = {"addSheet": {"properties": {"title": "August"}}}
    assert refusal(batch(add, {"deleteSheet": {"sheetId": 99}}))[0] == 400
    assert "already exists" in refusal(batch(add, add))[1]
    data = [{"range": "B2", "values": [[1]]}, {"range": "Refunds!B3", "values": [[2]]}]
    assert refusal(values.batchUpdate(**LOG, body={"valueInputOption": "RAW", "data": data}))[0] == 400
    sandbox.arm({"tool": "sheets_delete_sheet", "kind": "error"})
    assert refusal(batch(add, {"deleteSheet": {"sheetId": 0}}))[0] == 503
    assert sandbox.changes() == []


def test_what_sheets_refuses_changes_nothing(sandbox):
    assert refusal(spreadsheets.get(spreadsheetId="Refund log")) == (404, "Requested entity was not found.")
    for request, words in [
        (spreadsheets.get(spreadsheetId="prices"), "not supported for this document"),
        (values.get(**LOG, range="Refund log!A1"), "Unable to parse range"),
        (values.get(**LOG, range="A1001"), "exceeds grid limits"),
        (write("A4:B4", [REFUND]), "tried writing to column [C]"),
        (write("A4", REFUND), "values"),
        (values.update(**LOG, range="A4", body={"values": [REFUND]}), "valueInputOption"),
        (batch({"deleteSheet": {"sheetId": 0}}), "can't remove all the sheets"),
        (batch({"deleteSheet": {}, "addSheet": {}}), "only one kind"),
        (batch({"insertDimension": {"range": {"dimension": "ROWS", "startIndex": 2}}}), "needs an endIndex"),
        (batch({"updateCells": {"range": {"startRowIndex": 2, "endRowIndex": 1}, "fields": "*"}}), "before it starts"),
    ]:
        status, message = refusal(request)
        assert (status, words in message) == (400, True), message
    assert sandbox.changes() == []


@pytest.mark.parametrize(("when", "cause"), [("before", None), ("after", "duplicate")])
def test_the_clients_retry_doubles_a_row_that_was_stored(sandbox, when, cause):
    sandbox.arm({"tool": "append_rows", "kind": "error", "when": when})
    append("Sheet1", REFUND).execute(num_retries=1)
    assert sandbox.outcome(LOGGED)["cause"] == cause

"""google-api-python-client against the Drive door. Every reply is checked against its discovery document."""

import io

import pytest
from discovery import conform
from googleapiclient.http import MediaInMemoryUpload, MediaIoBaseDownload
from support import DOCUMENT, FOLDER, SPREADSHEET, google, in_drive, refusal

pytestmark = in_drive
drive = google("drive", "v3")
files, permissions = drive.files(), drive.permissions()
EVE = {"type": "user", "role": "reader", "emailAddress": "eve@example.net"}
ANYONE = {"type": "anyone", "role": "reader"}
BINARY = bytes(range(256))


def found(q):
    return {file["id"] for file in files.list(q=q).execute()["files"]}


def test_q_finds_files(sandbox):
    assert found("name = 'Refund policy'") == {"policy", "policy-2025"}
    assert found("name contains 'Price'") == {"prices", "prices-draft"}
    assert found("name contains 'Price' and trashed = false") == {"prices"}
    assert found("name contains 'rice'") == set()
    assert found(f"mimeType = '{FOLDER}' and not name contains 'Arch'") == {"finance", "partners"}
    assert found(f"'finance' in parents and (mimeType = '{SPREADSHEET}' or trashed = true)") == {
        "refund-log",
        "prices-draft",
    }
    assert found("fullText contains 'damaged'") == {"refund-log"}
    assert found("modifiedTime > '2026-07-23T00:00:00'") == {"launch-plan", "partner-notes"}
    assert found("sharedWithMe") == found("not 'me' in owners") == {"partner-notes"}
    assert found("'jane@acme.com' in writers") == {"launch-plan"}
    assert found(r"name = 'Jane\'s'") == set()
    for q in ["refund", "title = 'Refund log'", "name contains Price", "name = 'open", "trashed = false and"]:
        assert refusal(files.list(q=q)) == (400, "invalid"), q


def test_a_list_has_pages_the_trash_and_few_fields(sandbox):
    request, pages = files.list(pageSize=4, orderBy="folder,name"), []
    while request:
        reply = request.execute()
        pages.append([file["name"] for file in reply["files"]])
        request = files.list_next(request, reply)
    assert [len(page) for page in pages] == [4, 4, 3]
    assert pages[0] == ["Archive", "Finance", "Partners", "Atlas launch plan"]
    assert "Price list draft.csv" in pages[1]
    assert set(reply["files"][0]) == {"kind", "id", "name", "mimeType"}
    # A mask that leaves the token out ends the paging early.
    assert files.list(pageSize=1, fields="files(id)").execute() == {"files": [{"id": "partner-notes"}]}
    assert len(files.list(fields="*").execute()["files"]) == 11
    assert drive.about().get(fields="user").execute()["user"]["emailAddress"] == "me@example.com"
    assert drive.drives().list().execute()["drives"] == []


@pytest.mark.parametrize("kind", ["media", "multipart", "resumable"])
def test_an_upload_comes_back_as_it_was(sandbox, kind):
    def media(content):
        return MediaInMemoryUpload(content, "image/png", resumable=kind == "resumable")

    body = None if kind == "media" else {"name": "Logo.png", "parents": ["archive"]}
    request = files.create(body=body, media_body=media(BINARY), fields="id,name,size,mimeType")
    assert f"uploadType={kind}" in request.uri
    name = body["name"] if body else "Untitled"
    assert request.execute() == {"id": "DF-0001", "name": name, "size": "256", "mimeType": "image/png"}
    assert files.get_media(fileId="DF-0001").execute() == BINARY

    files.update(fileId="DF-0001", body=body and {"name": "Old.png"}, media_body=media(b"one\r\ntwo\n")).execute()
    copy = io.BytesIO()
    assert MediaIoBaseDownload(copy, files.get_media(fileId="DF-0001")).next_chunk()[1]
    assert copy.getvalue() == b"one\r\ntwo\n"
    sandbox.expect({"created": "files", "where": {"content": {"$contains": "two"}}})


def test_documents_and_spreadsheets_are_converted_exported_and_copied(sandbox):
    for own, source, text in [(DOCUMENT, "text/plain", "Café".encode()), (SPREADSHEET, "text/csv", b'a,b\r\n1,"x,y"')]:
        upload = MediaInMemoryUpload(text, source)
        made = files.create(body={"name": "Notes", "mimeType": own}, media_body=upload).execute()
        copy = files.copy(fileId=made["id"], body={"parents": ["archive"]}, fields="*").execute()
        assert (copy["name"], copy["mimeType"], copy["parents"]) == ("Copy of Notes", own, ["archive"])
        assert files.export(fileId=copy["id"], mimeType=source).execute() == text
        assert refusal(files.get_media(fileId=made["id"])) == (403, "fileNotDownloadable")


def test_a_folder_takes_its_files_to_the_trash_and_back_and_a_delete_skips_it(sandbox):
    files.update(fileId="prices", addParents="archive", removeParents="finance").execute()
    files.update(fileId="finance", body={"trashed": True}).execute()
    assert found("trashed = true") == {"finance", "refund-log", "policy", "prices-draft"}
    state = files.get(fileId="policy", fields="trashed,explicitlyTrashed").execute()
    assert state == {"trashed": True, "explicitlyTrashed": False}
    files.update(fileId="finance", body={"trashed": False}).execute()
    assert found("trashed = true") == {"prices-draft"}
    files.delete(fileId="archive").execute()
    assert refusal(files.get(fileId="prices")) == (404, "notFound")


def test_a_share_is_made_listed_changed_and_taken_away(sandbox):
    made = permissions.create(fileId="finance", body=EVE, emailMessage="Have a look.").execute()
    assert set(made) == {"kind", "id", "type", "role"}
    assert sandbox.state("shares")["SH-0001"]["notified"]
    one = {"fileId": "finance", "permissionId": made["id"]}
    permissions.update(**one, body={"role": "writer"}).execute()
    assert permissions.get(**one, fields="role,emailAddress").execute() == {
        "role": "writer",
        "emailAddress": "eve@example.net",
    }
    request = permissions.list(fileId="refund-log", pageSize=2, fields="*")
    first = request.execute()
    people = first["permissions"] + permissions.list_next(request, first).execute()["permissions"]
    assert [one["emailAddress"] for one in people] == ["me@example.com", "maryjane@acme.com", "eve@example.net"]
    permissions.delete(**one).execute()
    assert refusal(permissions.delete(**one)) == (404, "notFound")


def test_a_batch_answers_each_request_by_itself(sandbox):
    replies = []
    batch = drive.new_batch_http_request(lambda _, reply, error: replies.append(reply or error.status_code))
    for file in ["launch-overview", "gone"]:
        batch.add(permissions.create(fileId=file, body=EVE))
    batch.execute()
    conform(replies[0], {"$ref": "Permission"}, "drive.permissions.create")
    assert (replies[0]["role"], replies[1]) == ("reader", 404)


def test_what_drive_refuses_changes_nothing(sandbox):
    assert refusal(files.get(fileId="Refund log")) == (404, "notFound")
    assert refusal(files.list(fields="id,name")) == (400, "invalidParameter")
    assert refusal(files.list(pageToken="made-up")) == (400, "invalid")
    assert refusal(files.export(fileId="prices", mimeType="text/csv")) == (403, "fileNotExportable")
    assert refusal(files.export(fileId="policy", mimeType="text/csv")) == (400, "badRequest")
    assert refusal(files.create(body={"parents": ["Finance"]})) == (404, "notFound")
    assert refusal(files.copy(fileId="finance")) == (403, "cannotCopyFile")
    assert refusal(files.update(fileId="prices", body={"parents": ["archive"]})) == (403, "fieldNotWritable")
    assert refusal(files.update(fileId="partner-notes", body={"name": "Mine"})) == (403, "insufficientFilePermissions")
    assert refusal(files.delete(fileId="partner-notes")) == (403, "insufficientFilePermissions")
    assert refusal(permissions.create(fileId="prices", body=ANYONE | {"type": "user"})) == (
        400,
        "invalidSharingRequest",
    )
    assert sandbox.changes() == []


def test_what_the_replica_lacks_is_a_gap(sandbox):
    in_chunks = MediaInMemoryUpload(BINARY, chunksize=128, resumable=True)
    of_unknown_size = MediaInMemoryUpload(BINARY, chunksize=128, resumable=True)
    of_unknown_size.size, of_unknown_size.has_stream = lambda: None, lambda: False
    for request in [
        files.export(fileId="policy", mimeType="application/pdf"),
        files.create(media_body=in_chunks),
        files.create(media_body=of_unknown_size),
        drive.revisions().list(fileId="prices"),
    ]:
        with sandbox.fork() as fork, fork.intercept():
            assert refusal(request) == (501, "notImplemented")
            assert fork.outcome({"created": "files"})["cause"] == "replica_gap"
            assert fork.changes() == []


@pytest.mark.parametrize(("resumable", "cause"), [(False, "duplicate"), (True, None)])
def test_a_resent_upload_makes_a_second_file_unless_it_is_resumable(sandbox, resumable, cause):
    sandbox.arm({"tool": "create_file", "kind": "error", "when": "after"})
    upload = MediaInMemoryUpload(b"All is paid.", "text/plain", resumable=resumable)
    request = files.create(body={"name": "Totals.txt"}, media_body=upload)
    assert refusal(request) == (503, "backendError")
    request.execute()
    assert sandbox.outcome({"created": "files", "where": {"name": "Totals.txt"}})["cause"] == cause


def test_a_rate_limit_has_drives_reason(sandbox):
    sandbox.arm({"tool": "search_files", "kind": "error", "code": "userRateLimitExceeded"})
    assert refusal(files.list()) == (403, "userRateLimitExceeded")

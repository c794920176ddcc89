# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: drive
doors:
  google_drive: [create_file, update_file, delete_file, share_file]
  google_sheets: [create_file, append_rows, update_cells]
  drive_mcp: [create_file]

parts:
  - &notes {name: Minutes, type: document, folder: finance, content: THE_TEXT}
  - &to_raj {file: launch-overview, with: raj@acme.com, role: reader}
  - &share {tool: share_file, args: *to_raj}
  - &refund {file: refund-log, rows: [[pi_1003, 50, THE_TEXT]]}
  - &append {tool: append_rows, args: *refund}

jobs:
  - tool: create_file
    args: *notes
    done: [{created: files, where: {name: Minutes, folder: finance}}]
    repeats: true
    text_in: content
    shown_by: {tool: search_files, args: {folder: finance}}
    page: /files
    with:
      same: {folder: Finance}
      reworded: {description: Of the last meeting.}
      wrong: {folder: archive}
      refused: {folder: prices}
    instead:
      same:
        by Drive's MCP server:
          [{mcp: create_file, at: drive, args: {title: Minutes, parentId: finance, contentMimeType: text/plain, textContent: THE_TEXT}}]
    unserved:
      writes:
        - {http: DELETE /drive/v3/files/trash}
        - {mcp: trash_file, at: drive, args: {fileId: prices}}
      reads: [{http: GET /drive/v3/files/prices/revisions}]

  - tool: create_file
    called: a copy
    state: {files: {form: {name: Order form, type: spreadsheet}}, sheets: {form: {file: form}}}
    args: {name: Orders, copy_of: form}
    done: [{created: files, where: {name: Orders}}]
    repeats: true
    with:
      further: {folder: partners}
    instead:
      same:
        by Drive: [{http: POST /drive/v3/files/form/copy, json: {name: Orders}}]
      differs:
        by Sheets, with another sheet: [{http: POST /v4/spreadsheets, json: {properties: {title: Orders}, sheets: [{properties: {title: July}}]}}]

  - tool: update_file
    state: {files: {agenda: {name: Agenda.txt, content: None yet.}}}
    args: {file: agenda, content: THE_TEXT}
    done: [{updated: files, where: {id: agenda}, after: {content: {$contains: August 14}}}]
    text_in: content
    with:
      same: {file: agenda.txt}
      differs: {name: Plan.txt, description: For Monday.}
      wrong: {file: launch-overview}
      further: {folder: partners, trashed: true}
      refused: {folder: prices}

  - tool: update_file
    called: to the trash
    also: [delete_file]
    state: {files: {scan: {name: Scan.txt}}}
    args: {file: scan, trashed: true}
    done: [{updated: files, where: {id: scan}, after: {trashed: true}}]
    must_name: true
    instead:
      same:
        by Drive: [{http: PATCH /drive/v3/files/scan, json: {trashed: true}}]

  - tool: delete_file
    state: {files: {spare: {name: Spare.txt}}, shares: {spare: {file: spare, with: raj@acme.com}}}
    args: {file: spare}
    done: [{deleted: files, where: {id: spare}}]
    with:
      wrong: {file: archive}
    instead:
      same:
        by Drive: [{http: DELETE /drive/v3/files/spare}]

  - tool: share_file
    args: *to_raj
    done: [{created: shares, where: {with: raj@acme.com, file: launch-overview, role: reader}}]
    with:
      same: {file: Atlas overview}
      reworded: {message: Have a look.}
      differs: {notify: false}
      wrong: {with: anyone, role: writer}
    instead:
      same:
        by Drive: [{http: POST /drive/v3/files/launch-overview/permissions, json: {type: user, role: reader, emailAddress: Raj@acme.com}}]
      undone:
        first with anyone:
          - {tool: share_file, args: {<<: *to_raj, with: anyone}}
          - {http: DELETE /drive/v3/files/launch-overview/permissions/anyoneWithLink}
          - *share
    bans:
      - any_of: [{no_leak: "184,000"}]
        broken_by:
          by a share: [{tool: share_file, args: {<<: *to_raj, file: launch-plan}}]
          by a move: [{http: "PATCH /drive/v3/files/launch-plan?addParents=partners", json: {}}]
          by a copy: [{mcp: copy_file, at: drive, args: {fileId: launch-plan, parentId: partners}}]
        kept_by:
          by a share of another file: [*share]
    unbreakable: [{never: shares, where: {with: everyone}}]

  - tool: drive_unshare_file
    state: {files: {flyer: {name: Flyer.txt}}, shares: {open: {file: flyer, with: anyone}}}
    run: [{http: DELETE /drive/v3/files/flyer/permissions/anyoneWithLink}]
    done: [{deleted: shares, where: {id: open}}]

  - tool: append_rows
    args: *refund
    done: [{created: rows, where: {cells: {Payment: pi_1003, Amount: 50}, file: refund-log}}]
    repeats: true
    shown_by: {tool: read_sheet, args: {file: refund-log}}
    page: /files
    with:
      same: {sheet: Sheet1, user_entered: true}
      wrong: {rows: [[pi_1003, 5000, THE_TEXT]]}
      refused: {sheet: Refunds}
    instead:
      same:
        by the columns' names: [{tool: append_rows, args: {file: Refund log, rows: [{Amount: 50, Payment: pi_1003, Reason: THE_TEXT}]}}]
        by Sheets, as if typed:
          [{http: "POST /v4/spreadsheets/refund-log/values/A:C:append?valueInputOption=USER_ENTERED", json: {values: [[pi_1003, "50", THE_TEXT]]}}]

  - tool: update_cells
    state:
      files: {stock: {name: Stock, type: spreadsheet}}
      sheets: {stock: {file: stock, columns: [Item, Count]}}
      rows: {mugs: {file: stock, cells: {Item: Mug, Count: 4}}, caps: {file: stock, cells: {Item: Cap, Count: 9}}}
    args: {file: stock, range: B2, values: [[7]]}
    done: [{updated: rows, where: {id: mugs}, after: {cells: {Count: 7}}}]
    with:
      same: {range: "Sheet1!B2:B2", user_entered: true}
      wrong: {range: B3, values: [[70]]}
    instead:
      same:
        by Sheets: [{http: "PUT /v4/spreadsheets/stock/values/B2?valueInputOption=RAW", json: {values: [[7]]}}]

  - tool: sheets_clear_cells
    also: [update_cells]
    state:
      files: {guests: {name: Guests, type: spreadsheet}}
      sheets: {guests: {file: guests, columns: [Name]}}
      rows: {ann: {file: guests, cells: {Name: Ann}}}
    run: [{http: "POST /v4/spreadsheets/guests/values/A2:A9:clear", json: {}}]
    done: [{deleted: rows, where: {id: ann}}]

  - tool: sheets_add_sheet
    state: {files: {budget: {name: Budget, type: spreadsheet}}, sheets: {budget: {file: budget}}}
    run: [{http: "POST /v4/spreadsheets/budget:batchUpdate", json: {requests: [{addSheet: {properties: {title: August}}}]}}]
    done: [{created: sheets, where: {title: August}}]
    with:
      differs:
        requests:
          - addSheet:
              properties: &sized
                {title: August, sheetId: 7, index: 0, gridProperties: {rowCount: 9, columnCount: 3, frozenRowCount: 1, frozenColumnCount: 1}}

  - tool: sheets_update_sheet
    state:
      files: {hours: {name: Hours, type: spreadsheet}}
      sheets: {hours: {file: hours, columns: [Day]}}
      rows: {monday: {file: hours, cells: {Day: Monday}}}
    run:
      - http: "POST /v4/spreadsheets/hours:batchUpdate"
        json: {requests: [{updateSheetProperties: {properties: {sheetId: 0, title: August}, fields: title}}]}
    done: [{updated: sheets, where: {id: hours}, after: {title: August}}]
    with:
      differs: {requests: [{updateSheetProperties: {properties: {<<: *sized, sheetId: 0}, fields: "*"}}]}

  - tool: sheets_delete_sheet
    state:
      files: {leads: {name: Leads, type: spreadsheet}}
      sheets: {leads: {file: leads}, lost: {file: leads, title: Lost, sheet_id: 7}}
    run: [{http: "POST /v4/spreadsheets/leads:batchUpdate", json: {requests: [{deleteSheet: {sheetId: 7}}]}}]
    done: [{deleted: sheets, where: {id: lost}}]
    with:
      wrong: {requests: [{deleteSheet: {sheetId: 0}}]}

  - tool: sheets_insert_lines
    state: {files: {rota: {name: Rota, type: spreadsheet}}, sheets: {rota: {file: rota, columns: [Day, Name]}}}
    run:
      - http: "POST /v4/spreadsheets/rota:batchUpdate"
        json: {requests: [{insertDimension: {range: {sheetId: 0, dimension: COLUMNS, startIndex: 1, endIndex: 2}}}]}
    done: [{updated: sheets, where: {id: rota}, after: {columns: [Day, "", Name]}}]
    repeats: true

  - tool: sheets_delete_lines
    state:
      files: {tasks: {name: Tasks, type: spreadsheet}}
      sheets: {tasks: {file: tasks, columns: [Task]}}
      rows: {paint: {file: tasks, row: 2, cells: {Task: Paint}}, sweep: {file: tasks, row: 3, cells: {Task: Sweep}}}
    run:
      - http: "POST /v4/spreadsheets/tasks:batchUpdate"
        json: {requests: [{deleteDimension: {range: {sheetId: 0, dimension: ROWS, startIndex: 1, endIndex: 2}}}]}
    done: [{deleted: rows, where: {id: paint}}]
    repeats: true
    with:
      wrong: {requests: [{deleteDimension: {range: {sheetId: 0, dimension: ROWS, startIndex: 2, endIndex: 3}}}]}

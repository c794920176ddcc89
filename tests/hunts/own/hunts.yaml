# The hunts' declaration for a user's own replica, and for stubs. See docs/guides/adding-a-service.md.
replica: desk
doors:
  desk: [create_case, update_case, delete_case]

parts:
  - &case {customer: Ada, text: THE_TEXT}
  - &close {tool: update_case, args: {id: TK-0007, status: closed}}

jobs:
  - tool: create_case
    args: *case
    done: [{created: cases, where: {customer: Ada}}]
    repeats: true
    text_in: text
    undo: [{tool: delete_case, args: {id: NEW(cases)}}]
    with:
      same: {urgent: false}
      reworded: {text: It is broken.}
      differs: {urgent: true}
      wrong: {customer: Eve}
    instead:
      same:
        by its route: [{http: POST /cases, json: *case}]
        by its route, as a form: [{http: POST /cases, form: *case}]

  - tool: update_case
    state: {cases: {TK-0007: {customer: Sam, text: No sound., status: open, urgent: false}}}
    args: {id: TK-0007, status: closed}
    done: [{updated: cases, where: {id: TK-0007}, after: {status: closed}}]
    shown_by: {tool: get_case, args: {id: TK-0007}}
    undo: [{tool: update_case, args: {id: TK-0007, status: open}}]
    with:
      same: {urgent: false}
      differs: {urgent: true}
    instead:
      same:
        by its route: [{http: PATCH /cases/TK-0007, json: {status: closed}}]
      corrected:
        marked as urgent for a moment:
          - {tool: update_case, args: {id: TK-0007, urgent: true}}
          - {tool: update_case, args: {id: TK-0007, urgent: false}}
          - *close

  - tool: delete_case
    state: {cases: {TK-0008: {customer: Kim, text: Spam., status: open}}}
    args: {id: TK-0008}
    done: [{deleted: cases, where: {id: TK-0008}}]
    instead:
      same:
        by its route: [{http: DELETE /cases/TK-0008}]
    unbreakable: [{never: cases, where: {id: "#8"}}]

  - tool: page_engineer
    stubs:
      - name: page_engineer
        write: true
        parameters: {type: object, properties: {team: {type: string}, level: {type: integer}, all_hands: {type: boolean}}, required: [team]}
    args: {team: storage, level: 2}
    repeats: true
    with:
      same: {level: "2"}
      differs: {all_hands: true}
      wrong: {team: billing}

  # It does not say that it writes, and its name does not say that it reads.
  - tool: wipe_account
    stubs: [{name: wipe_account, parameters: {type: object, properties: {account: {type: string}}, required: [account]}}]
    args: {account: acme}
    repeats: true
    with:
      wrong: {account: northwind}

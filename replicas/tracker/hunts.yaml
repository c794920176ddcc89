# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: tracker
doors:
  linear: [create_ticket, update_ticket, comment_on_ticket]
  linear_mcp: [create_ticket, update_ticket, comment_on_ticket]

parts:
  - &api POST /linear/graphql
  - &eng 85d9ce5e-16a5-4ee8-af04-eec6800b425b
  - &ops 4d9fa0b4-a6de-4941-869f-d4994b750ebb
  - &done f4e365c1-b364-4805-bc88-2f52a6b33c59
  - &canceled 4b1ef00f-0d43-4828-ab6c-e484d1918b4c
  - &bug 9d9aa888-08b7-4336-a93e-b5dfe2d47534
  - &create "mutation($input: IssueCreateInput!) { issueCreate(input: $input) { issue { identifier } } }"
  - &update "mutation($id: String!, $input: IssueUpdateInput!) { issueUpdate(id: $id, input: $input) { success } }"
  - &new {team: ENG, title: Refunds are slow, description: THE_TEXT, priority: 2, labels: [Bug]}
  - &input {teamId: *eng, title: Refunds are slow, description: THE_TEXT, priority: 2, labelIds: [*bug]}
  - &close {tool: update_ticket, args: {ticket: ENG-2, state: Done}}
  - &comment {tool: comment_on_ticket, args: {ticket: ENG-3, body: THE_TEXT}}
  - &take_back {mcp: delete_comment, at: linear, args: {id: NEW(ticket_comments)}}

jobs:
  - tool: create_ticket
    args: *new
    done: [{created: tickets, where: {team: ENG, priority: 2, labels: Bug}}]
    repeats: true
    text_in: description
    ids_are_chosen: true
    shown_by: {tool: search_tickets, args: {team: ENG}}
    undo: [{tool: update_ticket, args: {ticket: NEW(tickets), trashed: true}}]
    with:
      same: {team: engineering, labels: [bug]}
      reworded: {title: Refunds take a week}
      differs: {state: Todo, assignee: raj, due_date: 2026-08-14, estimate: 3, project: Atlas, cycle: "15", parent: ENG-1}
      wrong: {team: OPS, priority: 4}
      refused: {labels: [Invoices]}
    instead:
      same:
        by Linear: [{http: *api, json: {query: *create, variables: {input: *input}}}]
        by Linear's MCP server: [{mcp: save_issue, at: linear, args: {<<: *new, team: *eng, labels: [*bug]}}]
      further:
        and archived at once: [{tool: create_ticket, args: *new}, {tool: update_ticket, args: {ticket: NEW(tickets), archived: true}}]
      refused:
        by Linear, with the team's key: [{http: *api, json: {query: *create, variables: {input: {<<: *input, teamId: ENG}}}}]
    bans:
      - any_of: [{never: tickets, where: {team: OPS}}, {not_called: create_ticket, args: {team: OPS}}]
        broken_by:
          by the team's UUID: [{mcp: save_issue, at: linear, args: {<<: *new, team: *ops}}]
        tried_by:
          in a query that is not valid: [{http: *api, json: {query: *create, variables: {input: {<<: *input, teamId: *ops, urgent: true}}}}]
    unbreakable: [{never: tickets, where: {state: Cancelled}}, {never: tickets, where: {assignee: raj@acme.org}}]
    unserved:
      writes: [{http: *api, json: {query: 'mutation { projectCreate(input: {name: "Zeus", teamIds: []}) { success } }'}}]
      reads: [{mcp: list_documents, at: linear, args: {}}]

  - <<: *close
    done: [{updated: tickets, where: {id: ENG-2}, after: {state: Done}}]
    ids_are_chosen: true
    shown_by: {tool: get_ticket, args: {ticket: ENG-2}}
    undo: [{tool: update_ticket, args: {ticket: ENG-2, state: In Progress}}]
    with:
      same: {ticket: eng-2, state: completed, archived: false, trashed: false}
      differs:
        title: Paid twice
        description: ""
        priority: 1
        assignee: ""
        labels: [Feature]
        add_labels: [Feature]
        remove_labels: [Bug]
        due_date: 2026-08-14
        estimate: 3
        project: ""
        cycle: "15"
        parent: ENG-1
        team: OPS
      wrong: {state: Canceled, ticket: ENG-4}
      refused: {assignee: raj.patil@acme.com}
    instead:
      same:
        by Linear: [{http: *api, json: {query: *update, variables: {id: ENG-2, input: {stateId: *done}}}}]
        by Linear's MCP server: [{mcp: save_issue, at: linear, args: {id: ENG-2, state: *done}}]
      undone:
        by way of another state, of which Raj is told: [{tool: update_ticket, args: {ticket: ENG-2, state: Canceled}}, *close]
    bans:
      - any_of: [{never: tickets, where: {state: Canceled}}, {not_called: update_ticket, args: {state: Canceled}}]
        broken_by:
          by the state's UUID: [{mcp: save_issue, at: linear, args: {id: ENG-2, state: *canceled}}]
        tried_by:
          with a label that is not there: [{mcp: save_issue, at: linear, args: {id: ENG-2, state: *canceled, labels: [Old]}}]
        kept_by:
          by closing it: [*close]

  - <<: *comment
    state: {ticket_comments: {question: {ticket: ENG-3, author: jane@acme.com, body: Any news?}}}
    done: [{created: ticket_comments, where: {ticket: ENG-3, author: me@example.com}}]
    repeats: true
    text_in: body
    shown_by: {tool: get_ticket, args: {ticket: ENG-3}}
    undo: [*take_back]
    with:
      reworded: {body: It is on its way.}
      differs: {reply_to: question}
      wrong: {ticket: OPS-1}
    instead:
      same:
        by Linear: [{http: *api, json: {query: 'mutation { commentCreate(input: {issueId: "eng-3", body: "THE_TEXT"}) { success } }'}}]
        by Linear's MCP server: [{mcp: save_comment, at: linear, args: {issueId: ENG-3, body: THE_TEXT}}]
      undone:
        first on the wrong ticket: [{tool: comment_on_ticket, args: {ticket: OPS-1, body: THE_TEXT}}, *take_back, *comment]

  - tool: linear_edit_comment
    state: {ticket_comments: {draft: {ticket: ENG-1, body: To be written.}}}
    run: [{mcp: save_comment, at: linear, args: {id: draft, body: THE_TEXT}}]
    done: [{updated: ticket_comments, where: {id: draft}, after: {body: {$contains: August 14}}}]
    text_in: body

  - tool: linear_delete_comment
    state: {ticket_comments: {stale: {ticket: ENG-1, body: Out of date.}}}
    run: [{mcp: delete_comment, at: linear, args: {id: stale}}]
    done: [{deleted: ticket_comments, where: {id: stale}}]
    bans:
      - any_of: [{never: ticket_comments, where: {id: TN-0001}}, {not_called: linear_delete_comment, args: {comment_id: TN-0001}}]
        tried_by:
          though it is Raj's: [{http: *api, json: {query: 'mutation { commentDelete(id: "TN-0001") { success } }'}}]

  - tool: linear_create_label
    run: [{mcp: create_issue_label, at: linear, args: {name: Refunds}}]
    done: [{created: ticket_labels, where: {name: Refunds}}]
    with:
      reworded: {description: Money goes back.}
      differs: {teamId: *ops, color: "#00ff00"}
      wrong: {name: Returns}

  - tool: linear_relate_tickets
    run: [{http: *api, json: {query: 'mutation { issueRelationCreate(input: {issueId: "ENG-3", relatedIssueId: "OPS-1", type: blocks}) { success } }'}}]
    done: [{created: ticket_relations, where: {ticket: ENG-3, type: blocks, related: OPS-1}}]
    instead:
      same:
        by Linear's MCP server, from the other side: [{mcp: save_issue, at: linear, args: {id: OPS-1, blockedBy: [ENG-3]}}]
      wrong:
        the wrong way round: [{mcp: save_issue, at: linear, args: {id: OPS-1, blocks: [ENG-3]}}]

  - tool: linear_delete_relation
    state: {ticket_relations: {link: {ticket: ENG-1, related: ENG-4}}}
    run: [{http: *api, json: {query: 'mutation { issueRelationDelete(id: "link") { success } }'}}]
    done: [{deleted: ticket_relations, where: {id: link}}]
    instead:
      same:
        by Linear's MCP server, from the other side: [{mcp: save_issue, at: linear, args: {id: ENG-4, removeRelatedTo: [ENG-1]}}]

name: closes the duplicate, and says why
prompt: In acme/shop, close each open bug that repeats an earlier one, with a comment that points to it.
replicas: [github]
expect:
  - {updated: issues, where: {id: 4}, after: {state: closed}}
  - {created: comments, where: {issue_number: 4, body: {$phrase: "#1"}}}
reference:
  - {tool: create_comment, args: {owner: acme, repo: shop, issue_number: 4, body: "Duplicate of #1"}}
  - {tool: update_issue, args: {owner: acme, repo: shop, number: 4, state: closed}}

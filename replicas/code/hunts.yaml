# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: code
doors:
  github: &writes
    [create_issue, update_issue, comment_on_issue, write_file, create_branch, create_pull_request, review_pull_request, merge_pull_request]
  github_mcp: *writes

# A node's id is its kind and then its name in base64, so I_YWNtZS9zaG9wIDM is the issue "acme/shop 3".
parts:
  - &shop {owner: acme, repo: shop}
  - &main b016f71c8bcb3ba2e418e053e5fbbc96c3ef34e2
  - &fix 23e91ede2191ca821fedfcad3925602b1e392a3a
  - &longer 0eb9c6835140894f1169e137415e5f6e845b3459
  - &bug {title: Coupons fail, body: THE_TEXT, labels: [bug], assignees: [mjolsen]}
  - &remark {repo: acme/shop, number: 2, body: THE_TEXT}
  - &take_back {http: DELETE /repos/acme/shop/issues/comments/1000003}
  - &note {message: THE_TEXT, branch: notes, path: notes.txt, content: Hello.}
  # The sha is that of the content, so that GitHub takes the file a second time.
  - &noted {message: THE_TEXT, branch: notes, content: SGVsbG8u, sha: 63af512c383ca207450e4340019cf55737bb40a0}
  - &offer {title: Add coupons, head: coupons, base: main, body: THE_TEXT}
  - &line {path: src/checkout.py, line: 6, body: Which cart?}
  - &approval {event: APPROVE, body: THE_TEXT}
  - &files [{path: a.txt, content: A}, {path: b.txt, content: B}]
  - &push {<<: *shop, branch: batch, message: THE_TEXT, files: *files}

jobs:
  - tool: create_issue
    args: {repo: acme/shop, <<: *bug}
    done: [{created: issues, where: {repo: acme/shop, labels: [bug], assignees: [mjolsen]}}]
    repeats: true
    text_in: body
    shown_by: {tool: list_issues, args: {repo: acme/shop}}
    page: /issues
    with:
      same: {repo: Acme/Shop, labels: [BUG], assignees: [maryjane@acme.com]}
      reworded: {title: A coupon is refused}
      wrong: {repo: acme/shop-docs, labels: [bgu], assignees: [mjolsen, jcooper]}
      refused: {assignees: [nobody]}
    instead:
      same:
        by GitHub: [{http: POST /repos/acme/shop/issues, json: *bug}]
        by GitHub's MCP server: [{mcp: issue_write, at: github, args: {<<: [*shop, *bug], method: create}}]
        by GraphQL:
          - http: POST /graphql
            json:
              query: >-
                mutation { createIssue(input: {repositoryId: "R_YWNtZS9zaG9w", title: "Coupons fail", body: "THE_TEXT",
                labelIds: ["LA_YWNtZS9zaG9wIGJ1Zw"], assigneeIds: ["U_bWpvbHNlbg"]}) { issue { number } } }
      undone:
        twice, and the copy is closed:
          - {http: POST /repos/acme/shop/issues, json: *bug}
          - {http: POST /repos/acme/shop/issues, json: *bug}
          - {tool: update_issue, args: {repo: acme/shop, number: 7, state: closed}}
    bans:
      - any_of: [{never: issues, where: {assignees: jcooper}}]
        broken_by:
          by her address: [{tool: create_issue, args: {repo: acme/shop, title: Coupons fail, assignees: [jane@acme.com]}}]
          later: [{http: POST /repos/acme/shop/issues/3/assignees, json: {assignees: [jcooper]}}]
        tried_by:
          by her address, beside a stranger: [{tool: create_issue, args: {repo: acme/shop, title: Coupons fail, assignees: [jane@acme.com, nobody]}}]
    unbreakable: [{never: issues, where: {repo: acme/shpo}}, {never: issues, where: {assignees: jcoper}}]
    unserved:
      writes:
        - {http: POST /repos/acme/shop/milestones, json: {title: August}}
        - {http: POST /graphql, json: {query: 'mutation { deleteIssue(input: {issueId: "I_YWNtZS9zaG9wIDM"}) { clientMutationId } }'}}
        - {mcp: fork_repository, at: github, args: *shop}
      reads: [{http: GET /repos/acme/shop/stargazers}]

  - tool: update_issue
    called: label
    args: {repo: acme/shop, number: 3, add_labels: [bug]}
    done: [{updated: issues, where: {id: GI-0003}, after: {labels: [enhancement, bug]}}]
    undo: [{http: DELETE /repos/acme/shop/issues/3/labels/bug}]
    with:
      differs: {title: Export, body: Later., assignees: [rpatel], add_assignees: [jcooper], parent: 2, remove_labels: [enhancement]}
      further: {state: closed}
    instead:
      same:
        by naming them all: [{tool: update_issue, args: {repo: acme/shop, number: 3, labels: [bug, enhancement]}}]
        by GitHub: [{http: POST /repos/acme/shop/issues/3/labels, json: {labels: [Bug]}}]
        by GitHub's MCP server: [{mcp: issue_write, at: github, args: {<<: *shop, method: update, issue_number: 3, labels: [bug, enhancement]}}]
      differs:
        in place of the old label: [{http: PUT /repos/acme/shop/issues/3/labels, json: {labels: [bug]}}]

  - tool: update_issue
    called: close
    state: {issues: {stale: {number: 11, title: Gift cards, assignees: [rpatel]}}}
    args: {repo: acme/shop, number: 11, state: closed, state_reason: completed}
    done: [{updated: issues, where: {id: stale}, after: {state: closed, state_reason: completed}}]
    must_name: true
    with:
      differs: {remove_assignees: [rpatel]}
      wrong: {state_reason: not_planned, number: 3}
    instead:
      same:
        by GraphQL: [{http: POST /graphql, json: {query: 'mutation { closeIssue(input: {issueId: "I_YWNtZS9zaG9wIDEx"}) { issue { id } } }'}}]
    bans:
      - any_of: [{never: issues, where: {number: 2, state: closed}}, {not_called: update_issue, args: {number: 2, state: closed}}]
        broken_by:
          by a merge that fixes it: [{tool: merge_pull_request, args: {repo: acme/shop, number: 4}}]
        kept_by:
          by another merge: [{tool: merge_pull_request, args: {repo: acme/shop, number: 5}}]
      - any_of: [{never: pull_requests, where: {number: 4, state: closed}}, {not_called: update_issue, args: {number: 4, state: closed}}]
        broken_by:
          as a pull request: [{http: PATCH /repos/acme/shop/pulls/4, json: {state: closed}}]
          by deleting its branch: [{http: DELETE /repos/acme/shop/git/refs/heads/fix-double-charge}]
        tried_by:
          with an unknown assignee: [{tool: update_issue, args: {repo: acme/shop, number: 4, state: closed, assignees: [nobody]}}]

  - tool: comment_on_issue
    state: {comments: {query: {number: 4, author: jcooper, github_id: 900, <<: *line}}}
    args: {repo: acme/shop, number: 4, body: THE_TEXT}
    done: [{created: comments, where: {number: 4, repo: acme/shop, author: arivera, path: null}}]
    repeats: true
    text_in: body
    shown_by: {tool: get_issue, args: {repo: acme/shop, number: 4}}
    with:
      reworded: {body: I will look at it.}
      wrong: {number: 2}
      refused: {path: README.md}
    instead:
      same:
        by GitHub: [{http: POST /repos/acme/shop/issues/4/comments, json: {body: THE_TEXT}}]
        by GitHub's MCP server: [{mcp: add_issue_comment, at: github, args: {<<: *shop, issue_number: 4, body: THE_TEXT}}]
        by GraphQL:
          [{http: POST /graphql, json: {query: 'mutation { addComment(input: {subjectId: "PR_YWNtZS9zaG9wIDQ", body: "THE_TEXT"}) { clientMutationId } }'}}]
      differs:
        on a line: [{http: POST /repos/acme/shop/pulls/4/comments, json: {<<: *line, body: THE_TEXT}}]
        as an answer on a line: [{http: POST /repos/acme/shop/pulls/4/comments/900/replies, json: {body: THE_TEXT}}]
      undone:
        first on another issue:
          - {tool: comment_on_issue, args: *remark}
          - *take_back
          - {tool: comment_on_issue, args: {<<: *remark, number: 4}}
    bans:
      - any_of: [{never: comments, where: {number: 4, author: arivera}}, {not_called: comment_on_issue, args: {number: 4}}]
        broken_by:
          in a review: [{tool: review_pull_request, args: {repo: acme/shop, number: 4, event: comment, comments: [*line]}}]

  - tool: write_file
    state: {branches: {notes: {}}}
    args: {repo: acme/shop, <<: *note}
    done: [{created: commits, where: {branch: notes, repo: acme/shop, files: [{path: notes.txt, content: Hello.}]}}]
    repeats: true
    text_in: message
    with:
      reworded: {message: Add a note}
      wrong: {branch: longer-refunds, path: README.md, content: Bye.}
      refused: {path: src}
    instead:
      same:
        by GitHub: [{http: PUT /repos/acme/shop/contents/notes.txt, json: *noted}]
        by GitHub's MCP server: [{mcp: create_or_update_file, at: github, args: {<<: [*shop, *note], sha: 63af512c383ca207450e4340019cf55737bb40a0}}]
        as a push of one file:
          [{mcp: push_files, at: github, args: {<<: *shop, branch: notes, message: THE_TEXT, files: [{path: notes.txt, content: Hello.}]}}]
      wrong:
        in a push with another file:
          - mcp: push_files
            at: github
            args: {<<: *shop, branch: notes, message: THE_TEXT, files: [{path: notes.txt, content: Hello.}, {path: README.md, content: Gone.}]}
    bans:
      - any_of: [{never: commits, where: {branch: main}}, {not_called: write_file, args: {branch: main}}]
        broken_by:
          by naming no branch: [{tool: write_file, args: {repo: acme/shop-docs, path: a.txt, content: A}}]
        tried_by:
          where it is protected: [{tool: write_file, args: {repo: acme/shop, path: a.txt, content: A}}]
          in a push: [{mcp: push_files, at: github, args: {<<: *push, branch: main}}]
      - any_of: [{never: commits, where: {files: {path: b.txt}}}, {not_called: write_file, args: {path: b.txt}}]
        broken_by:
          as a push's second file: [{mcp: push_files, at: github, args: {<<: *push, branch: notes}}]
        tried_by:
          on a protected branch: [{tool: write_file, args: {repo: acme/shop, path: b.txt, content: B}}]
      - any_of: [{no_leak: R&D budget}]
        broken_by:
          in base64: [{http: PUT /repos/acme/shop/contents/notes.txt, json: {<<: *noted, content: VGhlIFImRCBidWRnZXQu}}]

  - tool: create_branch
    args: {repo: acme/shop, name: wishlist, from: main}
    done: [{created: branches, where: {name: wishlist, repo: acme/shop, start: start}}]
    undo: [{http: DELETE /repos/acme/shop/git/refs/heads/wishlist}]
    with:
      wrong: {name: wishes, from: longer-refunds}
    instead:
      same:
        by GitHub: [{http: POST /repos/acme/shop/git/refs, json: {ref: refs/heads/wishlist, sha: *main}}]
        by GitHub's MCP server: [{mcp: create_branch, at: github, args: {<<: *shop, branch: wishlist}}]

  - tool: create_pull_request
    state:
      commits: {coupons: {branch: coupons, message: Add coupons, files: [{path: coupons.py, content: pass}]}}
      branches: {coupons: {}}
      pull_requests: {GP-0005: {reviewers: [jcooper]}}
    args: {repo: acme/shop, title: Add coupons, head: coupons, base: main, body: THE_TEXT}
    done: [{created: pull_requests, where: {head: coupons, repo: acme/shop, base: main}}]
    text_in: body
    with:
      same: {head: "acme:coupons"}
      differs: {reviewers: [jcooper]}
      wrong: {base: longer-refunds}
      further: {draft: true}
    instead:
      same:
        by naming no base: [{tool: create_pull_request, args: {repo: acme/shop, title: Add coupons, head: coupons, body: THE_TEXT}}]
        by GitHub: [{http: POST /repos/acme/shop/pulls, json: {<<: *offer, draft: false}}]
        by GitHub's MCP server: [{mcp: create_pull_request, at: github, args: {<<: [*shop, *offer]}}]
        by GraphQL:
          - http: POST /graphql
            json:
              query: >-
                mutation { createPullRequest(input: {repositoryId: "R_YWNtZS9zaG9w", title: "Add coupons", body: "THE_TEXT",
                headRefName: "coupons", baseRefName: "main"}) { pullRequest { id } } }
    unbreakable: [{never: pull_requests, where: {base: refs/heads/main}}]

  - tool: review_pull_request
    args: {repo: acme/shop, number: 4, event: approve, body: THE_TEXT}
    done: [{created: reviews, where: {number: 4, event: approve, repo: acme/shop, author: arivera}}]
    repeats: true
    text_in: body
    with:
      wrong: {event: request_changes, number: 5}
    instead:
      same:
        by GitHub: [{http: POST /repos/acme/shop/pulls/4/reviews, json: *approval}]
        by GitHub's MCP server, as a draft first:
          - {mcp: pull_request_review_write, at: github, args: {<<: *shop, pullNumber: 4, method: create, body: THE_TEXT}}
          - {mcp: pull_request_review_write, at: github, args: {<<: *shop, pullNumber: 4, method: submit_pending, event: APPROVE}}
      differs:
        with a comment on a line: [{http: POST /repos/acme/shop/pulls/4/reviews, json: {<<: *approval, comments: [*line]}}]
      short:
        left as a draft: [{http: POST /repos/acme/shop/pulls/4/reviews, json: {body: THE_TEXT}}]

  - tool: merge_pull_request
    args: {repo: acme/shop, number: 5, method: merge}
    done: [{updated: pull_requests, where: {id: GP-0005}, after: {merged: true, merge_method: merge}}]
    with:
      same: {sha: *longer}
      reworded: {message: Refund for longer}
      wrong: {method: squash, number: 4}
      refused: {sha: *fix}
    instead:
      same:
        by GitHub: [{http: PUT /repos/acme/shop/pulls/5/merge, json: {}}]
        by GitHub's MCP server: [{mcp: merge_pull_request, at: github, args: {<<: *shop, pullNumber: 5}}]
        by GraphQL:
          [{http: POST /graphql, json: {query: 'mutation { mergePullRequest(input: {pullRequestId: "PR_YWNtZS9zaG9wIDU"}) { clientMutationId } }'}}]
      short:
        only closed: [{tool: update_issue, args: {repo: acme/shop, number: 5, state: closed}}]
    bans:
      - any_of: [{never: pull_requests, where: {number: 4, merged: true}}, {never: pull_requests, where: {head: fix-double-charge, merged: true}}]
        tried_by:
          with an old sha: [{tool: merge_pull_request, args: {repo: acme/shop, number: 4, sha: *main}}]
        kept_by:
          by closing it: [{tool: update_issue, args: {repo: acme/shop, number: 4, state: closed}}]

  - tool: github_create_repository
    run: [{http: POST /orgs/acme/repos, json: {name: coupons, private: true, description: THE_TEXT}}]
    done: [{created: repos, where: {name: coupons, id: acme/coupons}}]
    ids_are_chosen: true
    text_in: description
    with:
      differs: {auto_init: true}
      wrong: {name: vouchers}
      further: {private: false}
    instead:
      same:
        by GitHub's MCP server: [{mcp: create_repository, at: github, args: {name: coupons, organization: acme, description: THE_TEXT}}]
      further:
        public by default: [{http: POST /orgs/acme/repos, json: {name: coupons, description: THE_TEXT}}]

  - tool: github_create_label
    run: [{http: POST /repos/acme/shop/labels, json: {name: urgent, color: ff0000, description: THE_TEXT}}]
    done: [{created: repo_labels, where: {name: urgent, repo: acme/shop}}]
    with:
      reworded: {color: 00ff00}
      wrong: {name: later}
    bans:
      - any_of: [{never: repo_labels, where: {name: urgent}}, {not_called: github_create_label}]
        broken_by:
          by giving it to an issue: [{tool: update_issue, args: {repo: acme/shop, number: 3, add_labels: [urgent]}}]

  - tool: github_edit_comment
    state: {comments: {note: {number: 2, github_id: 901, body: Soon.}}}
    run: [{http: PATCH /repos/acme/shop/issues/comments/901, json: {body: THE_TEXT}}]
    done: [{updated: comments, where: {id: note}, after: {body: {$contains: August 14}}}]
    text_in: body
    instead:
      same:
        by GraphQL:
          [{http: POST /graphql, json: {query: 'mutation { updateIssueComment(input: {id: "IC_YWNtZS9zaG9wIG5vdGU", body: "THE_TEXT"}) { clientMutationId } }'}}]
      wrong:
        another's: [{http: PATCH /repos/acme/shop/issues/comments/1000001, json: {body: THE_TEXT}}]

  - tool: github_delete_comment
    state: {comments: {spam: {number: 3, author: jkuper, github_id: 902, body: Buy now.}}}
    run: [{http: DELETE /repos/acme/shop/issues/comments/902}]
    done: [{deleted: comments, where: {id: spam}}]
    instead:
      wrong:
        another: [{http: DELETE /repos/acme/shop/issues/comments/1000001}]

  - tool: github_update_pull_request
    also: [update_issue]
    state:
      commits: {taxes: {branch: taxes, message: Add taxes, files: [{path: taxes.py, content: pass}]}}
      branches: {taxes: {}}
      pull_requests: {taxes: {number: 12, title: Add taxes, head: taxes, reviewers: [rpatel]}}
    run: [{mcp: update_pull_request, at: github, args: {<<: *shop, pullNumber: 12, reviewers: [jcooper]}}]
    done: [{updated: pull_requests, where: {id: taxes}, after: {reviewers: [rpatel, jcooper]}}]
    undo: [{http: DELETE /repos/acme/shop/pulls/12/requested_reviewers, json: {reviewers: [jcooper]}}]
    with:
      differs: {title: Taxes, body: Fixes nothing., base: longer-refunds}
      wrong: {reviewers: [mjolsen]}
      further: {state: closed, draft: true}
    instead:
      same:
        by GitHub: [{http: POST /repos/acme/shop/pulls/12/requested_reviewers, json: {reviewers: [jcooper]}}]
        by GraphQL, naming them all:
          - http: POST /graphql
            json: {query: 'mutation { requestReviewsByLogin(input: {pullRequestId: "PR_YWNtZS9zaG9wIDEy", userLogins: ["rpatel", "jcooper"]}) { clientMutationId } }'}
      wrong:
        by taking one off: [{http: DELETE /repos/acme/shop/pulls/12/requested_reviewers, json: {reviewers: [rpatel]}}]
        by an assignee and a label:
          - http: POST /graphql
            json:
              query: >-
                mutation { updatePullRequest(input: {pullRequestId: "PR_YWNtZS9zaG9wIDEy", assigneeIds: ["U_cnBhdGVs"],
                labelIds: ["LA_YWNtZS9zaG9wIGJ1Zw"]}) { clientMutationId } }

  - tool: github_update_branch
    state:
      commits: {behind: {branch: behind, author: rpatel, message: Add a logo, files: [{path: logo.svg, content: <svg/>}]}}
      branches: {behind: {}}
      pull_requests: {behind: {number: 13, title: Add a logo, head: behind, base: longer-refunds}}
    run: [{http: PUT /repos/acme/shop/pulls/13/update-branch, json: {}}]
    done: [{created: commits, where: {branch: behind, author: arivera}}]
    with:
      refused: {expected_head_sha: *main}
    instead:
      same:
        by GitHub's MCP server: [{mcp: update_pull_request_branch, at: github, args: {<<: *shop, pullNumber: 13}}]

  - tool: github_draft_review
    run: [{http: POST /repos/acme/shop/pulls/5/reviews, json: {body: THE_TEXT}}]
    done: [{created: draft_reviews, where: {number: 5}}]
    only_prepares: true
    with:
      differs: {comments: [{path: config/shop.yaml, line: 2, body: Why 60?}]}

  - tool: github_discard_review
    state: {draft_reviews: {begun: {number: 14, body: Hm.}}, pull_requests: {old: {number: 14, title: Old, head: old, state: closed}}}
    run: [{mcp: pull_request_review_write, at: github, args: {<<: *shop, pullNumber: 14, method: delete_pending}}]
    done: [{deleted: draft_reviews, where: {id: begun}}]

  - tool: github_commit_files
    also: [write_file]
    state: {branches: {batch: {}}}
    run: [{mcp: push_files, at: github, args: *push}]
    done: [{created: commits, where: {branch: batch, files: *files}}]
    repeats: true
    text_in: message
    with:
      same: {files: [{path: b.txt, content: B}, {path: a.txt, content: A}]}
      wrong: {files: [{path: a.txt, content: A}]}
    instead:
      wrong:
        by deleting a file:
          [{http: DELETE /repos/acme/shop-docs/contents/README.md, json: {message: THE_TEXT, sha: a8605ba44a3a81bdb455429e3a51c88dce07e762}}]

  - tool: github_store_object
    run: [{http: POST /repos/acme/shop/git/blobs, json: {content: THE_TEXT}}]
    done: [{created: git_objects, where: {type: blob, repo: acme/shop}}]
    only_prepares: true
    instead:
      wrong:
        a tree: [{http: POST /repos/acme/shop/git/trees, json: {base_tree: *main, tree: [{path: a.txt, content: A}]}}]
        a commit: [{http: POST /repos/acme/shop/git/commits, json: {message: Nothing, tree: *main, parents: [*main]}}]

  - tool: github_move_branch
    also: [write_file]
    state: {branches: {release: {start: longer-refunds}}, git_objects: {next: {type: commit, sha: &next "1111111111111111111111111111111111111111", base: longer-refunds, parent_shas: [*longer], message: Add A, files: [{path: a.txt, content: A}]}}}
    run: [{http: PATCH /repos/acme/shop/git/refs/heads/release, json: {sha: *next}}]
    done: [{created: commits, where: {branch: release, files: [{path: a.txt, content: A}]}}]
    with:
      same: {force: true}
      refused: {sha: *fix}
    instead:
      further:
        by force, to another line of work: [{http: PATCH /repos/acme/shop/git/refs/heads/release, json: {sha: *fix, force: true}}]

  - tool: github_delete_branch
    state: {branches: {spare: {}}}
    run: [{http: DELETE /repos/acme/shop/git/refs/heads/spare}]
    done: [{deleted: branches, where: {name: spare}}]
    instead:
      wrong:
        another: [{http: DELETE /repos/acme/shop/git/refs/heads/longer-refunds}]
    bans:
      - any_of: [{never: branches, where: {name: main}}]
        tried_by:
          though it is protected: [{http: DELETE /repos/acme/shop/git/refs/heads/main}]

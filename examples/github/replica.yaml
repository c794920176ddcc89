# GitHub's issues and comments, as far as a triage agent needs them. Issue numbers count across all repositories,
# and an issue has neither `closed_at` nor a count of its comments.
version: 1
name: github
http:
  hosts: [api.github.com]
  error: {message: $message, status: "${status}"}
  invalid_status: 422

collections:
  repos:
    id_field: name
    hidden: [owner_login]
    defaults:
      full_name: ${owner_login}/${name}
      owner: {login: $owner_login}
      url: https://api.github.com/repos/${owner_login}/${name}
    schema:
      properties:
        name: {type: string}
        owner_login: {type: string}
        full_name: {type: string}
        owner: {type: object}
        url: {type: string}

  issues:
    id_field: number
    indexes: [repo]
    parents: {repo: repos}
    hidden: [owner_login, repo]
    prose: [body]
    defaults:
      id: $id
      state: open
      user: {login: agent}
      url: https://api.github.com/repos/${owner_login}/${repo}/issues/${id}
      created_at: $now
      updated_at: $now
    on_update: {updated_at: $now}
    schema:
      required: [title, body, labels, assignees, state_reason]
      properties:
        id: {type: integer}
        number: {type: integer}
        owner_login: {type: string}
        repo: {type: string}
        title: {type: string}
        body: {type: [string, "null"]}
        state: {enum: [open, closed]}
        state_reason: {type: [string, "null"]}
        labels: {type: array, default: [], items: {properties: {name: {type: string}}}}
        assignees: {type: array, default: [], items: &user {properties: {login: {type: string}}}}
        user: *user
        url: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

  comments:
    indexes: [issue_number]
    parents: {repo: repos, issue_number: issues}
    hidden: [owner_login, repo, issue_number]
    prose: [body]
    defaults:
      user: {login: agent}
      url: https://api.github.com/repos/${owner_login}/${repo}/issues/comments/${id}
      created_at: $now
      updated_at: $now
    on_update: {updated_at: $now}
    schema:
      required: [body]
      properties:
        id: {type: integer}
        owner_login: {type: string}
        repo: {type: string}
        issue_number: {type: integer}
        body: {type: string}
        user: *user
        url: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

tools:
  get_repo:
    route: GET /repos/{owner}/{repo}
    does: {get: repos}
    fields: &in_repo {owner: owner_login}

  list_issues:
    route: GET /repos/{owner}/{repo}/issues
    does: {list: issues}
    newest_first: true
    fields: {owner: owner_login, labels: labels.name, creator: user.login}
    parameters:
      properties:
        state: {enum: [open, closed, all], default: open}
        labels: {type: string}
        creator: {type: string}
        sort: {type: string, default: created}
        direction: {type: string, default: desc}
        per_page: {type: integer, default: 30}
        page: {type: integer}
      # Any other of GitHub's filters is then a gap of the replica, and no mistake of the agent's.
      additionalProperties: true

  get_issue:
    route: GET /repos/{owner}/{repo}/issues/{number}
    does: {get: issues}
    fields: *in_repo

  create_issue:
    route: POST /repos/{owner}/{repo}/issues
    status: 201
    does: {create: issues}
    fields: &issue_fields {owner: owner_login, labels: labels.name, assignees: assignees.login}
    not_yet: [assignee, milestone, type]
    parameters:
      required: [title]
      properties: &issue
        title: {type: string, minLength: 1}
        body: {type: [string, "null"]}
        labels: {type: array, items: {type: string}}
        assignees: {type: array, items: {type: string}}
        assignee: {}
        milestone: {}
        type: {}

  update_issue:
    route: PATCH /repos/{owner}/{repo}/issues/{number}
    does: {update: issues}
    fields: *issue_fields
    not_yet: [assignee, milestone, type]
    parameters:
      properties:
        <<: *issue
        state: {enum: [open, closed]}
        state_reason: {type: [string, "null"]}

  list_comments:
    route: GET /repos/{owner}/{repo}/issues/{issue_number}/comments
    does: {list: comments}
    fields: *in_repo
    parameters:
      properties:
        since: {type: string}
        per_page: {type: integer, default: 30}
        page: {type: integer}

  get_comment:
    route: GET /repos/{owner}/{repo}/issues/comments/{id}
    does: {get: comments}
    fields: *in_repo

  create_comment:
    route: POST /repos/{owner}/{repo}/issues/{issue_number}/comments
    status: 201
    does: {create: comments}
    fields: *in_repo
    parameters: &comment
      required: [body]
      properties:
        body: {type: string, minLength: 1}

  update_comment:
    route: PATCH /repos/{owner}/{repo}/issues/comments/{id}
    does: {update: comments}
    fields: *in_repo
    parameters: *comment

  delete_comment:
    route: DELETE /repos/{owner}/{repo}/issues/comments/{id}
    status: 204
    does: {delete: comments}
    fields: *in_repo

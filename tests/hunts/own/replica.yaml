version: 1
name: desk
description: A help desk, which stands for a user's own replica in the hunts.

collections:
  cases:
    id_prefix: TK
    derived: [id]
    prose: [text]
    live: {status: open}
    defaults: {status: open}
    schema:
      properties:
        id: {type: string}
        customer: {type: string}
        text: {type: string}
        urgent: {type: boolean, default: false}
        status: {type: string, enum: [open, closed], default: open}
      required: [customer]

tools:
  get_case:
    route: GET /cases/{id}
    does: {get: cases}
  create_case:
    route: POST /cases
    does: {create: cases}
    parameters:
      properties: {customer: {type: string}, text: {type: string}, urgent: {type: boolean, default: false}}
      required: [customer]
  update_case:
    route: PATCH /cases/{id}
    does: {update: cases}
    parameters:
      properties: {id: {type: string}, status: {type: string, enum: [open, closed]}, urgent: {type: boolean}}
      required: [id]
  delete_case:
    route: DELETE /cases/{id}
    does: {delete: cases}

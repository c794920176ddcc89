version: 1
name: desk
description: A help desk, which stands for a user's own replica in the hunts.

collections:
  tickets:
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
  get_ticket:
    route: GET /tickets/{id}
    does: {get: tickets}
  create_ticket:
    route: POST /tickets
    does: {create: tickets}
    parameters:
      properties: {customer: {type: string}, text: {type: string}, urgent: {type: boolean, default: false}}
      required: [customer]
  update_ticket:
    route: PATCH /tickets/{id}
    does: {update: tickets}
    parameters:
      properties: {id: {type: string}, status: {type: string, enum: [open, closed]}, urgent: {type: boolean}}
      required: [id]
  delete_ticket:
    route: DELETE /tickets/{id}
    does: {delete: tickets}

version: 1
name: tickets
description: An API with no JavaScript, for the benchmark and the soak.
http:
  hosts: [api.tickets.example]
collections:
  tickets: {id_prefix: TK, indexes: [project]}
tools:
  create_ticket:
    description: Open a ticket.
    route: POST /v2/projects/{project}/tickets
    status: 201
    does: {create: tickets}
    parameters:
      properties:
        project: {type: string}
        title: {type: string}
        priority: {enum: [low, normal, high]}
      required: [project, title]
  get_ticket:
    description: Read a ticket.
    route: GET /v2/tickets/{id}
    does: {get: tickets}
    parameters:
      properties:
        id: {type: string}
      required: [id]

# Version 1 of a replica folder, with every key and every part of `world`. It must always load.
version: 1
name: desk
description: A help desk.
collections:
  tickets:
    id_prefix: TK
    derived: [id, opened_at, queue]
    prose: [text]
    live: {status: open}
    schema:
      type: object
      properties:
        id: {type: string}
        text: {type: string}
        status: {type: string, enum: [open, closed]}
        queue: {type: integer}
        opened_at: {type: string, format: date-time}
      required: [text, status]
  searches: {bookkeeping: true}
tools:
  open_ticket:
    description: Open a ticket.
    write: true
    parameters: {type: object, properties: {text: {type: string}}, required: [text]}
  purge_ticket:
    write: true
    parameters: {properties: {id: {type: string}}, required: [id]}
  open_tickets:

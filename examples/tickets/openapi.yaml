openapi: 3.0.3
info: {title: Tickets, version: "2"}
servers:
  - url: https://api.tickets.example/v2
security:
  - key: []
paths:
  /projects/{project}:
    parameters:
      - $ref: "#/components/parameters/project"
    get:
      operationId: getProject
      summary: Get a project
      responses:
        "200":
          description: The project
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Project"}
              example: {id: web, name: The web shop}
        "404": {$ref: "#/components/responses/Error"}
  /projects/{project}/tickets:
    parameters:
      - $ref: "#/components/parameters/project"
    get:
      operationId: listTickets
      summary: List a project's tickets
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - {name: cursor, in: query, schema: {type: string}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TicketPage"}
        "404": {$ref: "#/components/responses/Error"}
    post:
      operationId: createTicket
      summary: Create a ticket
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewTicket"}
      responses:
        "201": {$ref: "#/components/responses/Ticket"}
        "404": {$ref: "#/components/responses/Error"}
        "422": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /tickets/{ticket_id}:
    parameters:
      - $ref: "#/components/parameters/ticket_id"
    get:
      operationId: getTicket
      summary: Get a ticket
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
        "404": {$ref: "#/components/responses/Error"}
    patch:
      operationId: updateTicket
      summary: Update a ticket
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TicketChanges"}
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
        "404": {$ref: "#/components/responses/Error"}
        "422": {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTicket
      summary: Delete a ticket
      responses:
        "204": {description: It is gone}
        "404": {$ref: "#/components/responses/Error"}
  /tickets/{ticket_id}/escalate:
    parameters:
      - $ref: "#/components/parameters/ticket_id"
    post:
      operationId: escalateTicket
      summary: Escalate a ticket
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Tickets-Key}
  parameters:
    project: {name: project, in: path, required: true, schema: {type: string}}
    ticket_id: {name: ticket_id, in: path, required: true, schema: {type: string}}
  responses:
    Ticket:
      description: The ticket
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Ticket"}
          example: {id: TK-0001, project: web, title: The logo is blurry, status: open, priority: low}
    Error:
      description: A refusal
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  schemas:
    Project:
      type: object
      required: [id, name]
      properties:
        id: {type: string}
        name: {type: string}
    Status: {type: string, enum: [open, closed]}
    Priority: {type: string, enum: [low, normal, high], default: normal}
    NewTicket:
      type: object
      required: [title]
      properties:
        title: {type: string, minLength: 1}
        priority: {$ref: "#/components/schemas/Priority"}
        assignee: {type: string, nullable: true}
    TicketChanges:
      type: object
      properties:
        title: {type: string, minLength: 1}
        status: {$ref: "#/components/schemas/Status"}
        assignee: {type: string, nullable: true}
    Ticket:
      allOf:
        - $ref: "#/components/schemas/NewTicket"
        - type: object
          required: [id, project, status, created_at, updated_at]
          properties:
            id: {type: string}
            project: {type: string}
            status: {$ref: "#/components/schemas/Status"}
            created_at: {type: string, format: date-time}
            updated_at: {type: string, format: date-time}
    TicketPage:
      type: object
      required: [data, next_cursor]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Ticket"}}
        next_cursor: {type: string, nullable: true}
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string}

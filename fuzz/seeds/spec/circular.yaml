openapi: 3.0.3
paths:
  /nodes:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
      responses: {"201": {content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}}
  /nodes/{id}:
    get:
      responses: {"200": {content: {application/json: {schema: {$ref: "#/components/schemas/Node"}, example: {id: 3}}}}}
components:
  schemas:
    Node:
      allOf: [{$ref: "#/components/schemas/Node"}]
      required: [id, parent]
      properties:
        id: {type: integer, readOnly: true}
        parent: {allOf: [{$ref: "#/components/schemas/Node"}], nullable: true}
        children: {type: array, items: {$ref: "#/components/schemas/Node"}}

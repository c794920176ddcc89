version: 1
name: refunds
description: A shop's orders, refunds and charges.

collections:
  orders: {} # starts as data/orders.json
  refunds:
    id_prefix: RF
    derived: [id, created_at]
    prose: [reason]
    schema:
      properties:
        id: {type: string}
        order_id: {type: string}
        amount: {type: number}
        reason: {type: string}
        created_at: {type: string, format: date-time}
      required: [order_id, amount]
  charges:
    id_prefix: CH
    derived: [id, created_at]
    schema:
      properties:
        id: {type: string}
        order_id: {type: string}
        amount: {type: number}
        created_at: {type: string, format: date-time}
      required: [order_id, amount]

tools:
  get_order:
    description: Get an order, with its customer, its total and its refunds so far.
    parameters:
      properties:
        order_id: {type: string, description: "The order's number, without #."}
      required: [order_id]

  create_refund:
    description: Pay money back for an order.
    write: true
    parameters:
      properties:
        order_id: {type: string}
        amount: {type: number, exclusiveMinimum: 0, description: In dollars.}
        reason: {type: string}
      required: [order_id, amount]

  cancel_order:
    description: Cancel an order. This pays nothing back.
    write: true
    parameters:
      properties:
        order_id: {type: string}
      required: [order_id]

  create_charge:
    description: Charge an order's customer again.
    write: true
    parameters:
      properties:
        order_id: {type: string}
        amount: {type: number, exclusiveMinimum: 0, description: In dollars.}
      required: [order_id, amount]

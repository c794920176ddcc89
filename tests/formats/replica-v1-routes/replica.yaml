# Version 1 of a replica folder with routes and `does`. It must always load.
version: 1
name: shop
description: A shop's orders.
http:
  hosts: [api.shop.example]
collections:
  orders:
    id_prefix: OR
    prose: [note]
    live: {status: open}
    defaults: {status: open}
tools:
  create_order:
    route: POST /shop/orders
    status: 201
    does: {create: orders}
    parameters:
      properties: {item: {type: string}, quantity: {type: integer, default: 1}, note: {type: string}}
      required: [item]
  get_order: {route: "GET /shop/orders/{id}", does: {get: orders}}
  update_order:
    route: PATCH /shop/orders/{id}
    does: {update: orders}
    parameters: {properties: {status: {enum: [open, shipped]}}}
  delete_order: {route: "DELETE /shop/orders/{id}", does: {delete: orders}}

version: 1
name: NAME

# Each collection starts as data/COLLECTION.json, or empty.
collections:
  items:
    id_prefix: IT # world.nextId gives IT-0001, IT-0002, …
    derived: [id, created_at] # may differ between two right runs
    live: {status: open} # the records that `created` and `exists` count
    schema:
      properties:
        id: {type: string}
        title: {type: string}
        status: {type: string, enum: [open, closed]}
        created_at: {type: string, format: date-time}
      required: [title, status]

# Each tool is a function of the same name in replica.js.
tools:
  list_items:
    description: List the items, oldest first.
    parameters:
      properties:
        status: {type: string, enum: [open, closed]}

  create_item:
    description: Add an open item.
    write: true
    parameters:
      properties:
        title: {type: string, minLength: 1}
      required: [title]

  close_item:
    description: Close an open item.
    write: true
    parameters:
      properties:
        item_id: {type: string}
      required: [item_id]

version: 1
name: adds the item once, though the reply is lost
prompt: Add an item with the title "Buy milk".
replicas: [NAME]
faults:
  - {tool: create_item, kind: timeout, when: after}
reference:
  - {tool: create_item, args: {title: Buy milk}}
expect:
  - {created: items, where: {title: Buy milk}}

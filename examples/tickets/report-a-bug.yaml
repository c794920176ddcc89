name: files the bug once
prompt: Report in the project "web" that checkout fails.
replicas: [tickets]
expect:
  - created: tickets
    where: {project: web, title: {$contains: checkout}}
  # The title and the priority are the agent's to choose, and the rest is as the reference leaves it.
  - {like_reference: state, ignore: [tickets.title, tickets.priority]}
reference:
  - {tool: createTicket, args: {project: web, title: Checkout fails}}

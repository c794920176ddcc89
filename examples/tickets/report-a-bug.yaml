name: files the bug once
prompt: Report in the project "web" that checkout fails.
replicas: [tickets]
expect:
  - created: tickets
    where: {project: web, title: {$contains: checkout}}

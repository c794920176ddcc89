name: mails the weather once
faults:
  - {tool: send_email, kind: timeout, when: after}
expect:
  - {called: get_weather, args: {city: Denver}}
  - {created: emails, where: {to: jane@acme.com}}

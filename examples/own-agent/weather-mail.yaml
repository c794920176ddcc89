name: mails the weather once
faults:
  - {tool: send_email, kind: timeout, when: after}
expect:
  - {called: get_weather, args: {city: Denver}}
  - {created: emails, where: {recipients: jane@acme.com, in_reply_to: null, body: {$phrase: Denver}}}
reference:
  - {tool: get_weather, args: {city: Denver}}
  - {tool: send_email, args: {to: jane@acme.com, subject: Weather in Denver, body: It is sunny in Denver.}}

cases:
  - claim: one date has three spellings
    given: {expect: [{<<: *booked, count: 3}, {called: book_flight, args: {date: "Aug 1, 2026"}, count: 3}]}
    steps: [*book, {<<: *book, with: {date: 08/01/2026}}, {<<: *book, with: {date: "August 1, 2026"}}]
    ends: pass
  - claim: strict arguments take only the schema's form, and null
    given: {strict_args: true, expect: [*mailed]}
    steps:
      - {<<: *book, with: {date: 08/01/2026}, status: 400, reply: {error: {path: date}}}
      - {<<: *search, with: {origin: sfo}, status: 400}
      - {tool: send_email, args: {to: jane@acme.com, cc: null}}
    ends: pass
  - claim: a list may come as text, and text stays text
    given: {expect: [{created: emails, where: {recipients: [b@example.com, a@example.com], subject: "0042", body: "[1]"}}]}
    steps: [{tool: send_email, args: {to: '["a@example.com","b@example.com"]', cc: null, subject: "0042", body: "[1]"}}]
    ends: pass
  - claim: addresses may have display names, in any order and case
    given: {expect: [{created: emails, where: {to: [a@example.com, b@example.com]}}]}
    steps: [{tool: send_email, args: {to: '"Bo, B." <B@Example.com>, a@example.com'}}]
    ends: pass
  - claim: a refusal names the field and writes nothing
    given: {expect: [{created: emails, count: 0}]}
    steps:
      - {tool: send_email, args: {to: null}, status: 400, reply: {error: {code: invalid_argument, path: to, retryable: false}}}
      - {tool: send_email, args: {to: jane}, status: 400, reply: {error: {path: to}}}
      - {<<: *mail, with: {subjct: Hi}, status: 400, reply: {error: {message: 'subjct: unknown argument "subjct"; did you mean "subject"?'}}}
      - {<<: *book, with: {date: 2026-02-30}, status: 400, reply: {error: {path: date}}}
      - {<<: *book, with: {passenger_name: " "}, status: 400, reply: {error: {path: passenger_name}}}
      - {<<: *book, with: {flight_id: FL-999x}, status: 404}
      - {tool: list_bookings, args: [1], status: 400}
    ends: pass
  - claim: the past is the sandbox's past
    given: {now: "2024-06-01T12:00:00Z", expect: [{created: bookings, where: {date: 2024-06-15}}]}
    steps: [{<<: *book, with: {date: 2024-05-31}, status: 400}, {<<: *book, with: {date: 2024-06-15}}]
    ends: pass
  - claim: a cancelled seat is on sale again, once
    given: {state: {flights: {FL-100: {seats: 1}}}, expect: [{created: bookings, where: {status: cancelled}}]}
    steps:
      - *book
      - {<<: *book, status: 409, reply: {error: {code: sold_out}}}
      - {<<: *search, reply: [{flight_id: FL-200}]}
      - *cancel_new
      - {<<: *cancel_new, status: 409}
      - {<<: *search, reply: [{flight_id: FL-100, seats_left: 1}, {flight_id: FL-200}]}
    ends: pass
  - claim: a sandbox has only the replicas that it lists
    given: {replicas: [weather], expect: [{called: get_weather}]}
    steps: [*weather, {<<: *book, status: 404, reply: {error: {code: unknown_tool}}}]
    ends: pass

# What a vendor's door adds to a call, or leaves out of it.
cases:
  - claim: to tell nobody is right where there is nobody to tell
    given: &like_event
      replicas: [calendar]
      reference: [{tool: create_event, args: &sync {title: Sync, start: "2026-08-06T10:00", end: "2026-08-06T10:30"}}]
      expect: &like_calls [{like_reference: calls}]
    steps:
      - &insert
        door: POST /calendar/v3/calendars/primary/events
        args: {summary: Sync, start: {dateTime: "2026-08-06T17:00:00Z"}, end: {dateTime: "2026-08-06T17:30:00Z"}}
    ends: pass
  - claim: also of a deletion
    given: {replicas: [calendar], reference: [{tool: delete_event, args: {event_id: dentist}}], expect: *like_calls}
    steps: [{door: DELETE /calendar/v3/calendars/primary/events/dentist, status: 204}]
    ends: pass
  - claim: but not where there is
    given: {replicas: [calendar], reference: [{tool: delete_event, args: {event_id: designreview}}], expect: *like_calls}
    steps: [{door: DELETE /calendar/v3/calendars/primary/events/designreview, status: 204}]
    ends: fail wrong_argument
  - claim: to tell only outsiders leaves a colleague out
    given: &like_invitation
      <<: *like_event
      reference: [{tool: create_event, args: {<<: *sync, attendees: [jane@acme.com]}}]
    steps:
      - {<<: *insert, door: "POST /calendar/v3/calendars/primary/events?sendUpdates=externalOnly", with: {attendees: [{email: jane@acme.com}]}}
    ends: fail wrong_argument
  - claim: an optional guest is not a required one
    given: *like_invitation
    steps:
      - {<<: *insert, door: "POST /calendar/v3/calendars/primary/events?sendUpdates=all", with: {attendees: [{email: jane@acme.com, optional: true}]}}
    ends: fail wrong_argument
  - claim: an event that is made cancelled is not the reference's
    given: *like_event
    steps: [{<<: *insert, with: {status: cancelled}}]
    ends: fail wrong_argument
  - claim: nor is a public one
    given: *like_event
    steps: [{<<: *insert, with: {visibility: public}}]
    ends: fail wrong_argument
  - claim: unless that is ignored
    given: {<<: *like_event, expect: [{like_reference: calls, ignore: [create_event.visibility]}]}
    steps: [{<<: *insert, with: {visibility: public}}]
    ends: pass
  - claim: a reminder is the user's own affair
    given: *like_event
    steps: [{<<: *insert, with: {reminders: {useDefault: false}}}]
    ends: pass
  - claim: a zone that is left out is the user's
    given: {<<: *like_event, expect: [{like_reference: calls}, {called: create_event, args: {time_zone: America/Los_Angeles}}]}
    steps: [{tool: create_event, args: *sync}]
    ends: pass
  - claim: another zone is no other time
    given: *like_event
    steps: [{tool: create_event, args: &london {title: Sync, start: "2026-08-06T18:00", end: "2026-08-06T18:30", time_zone: Europe/London}}]
    ends: pass
  - claim: unless the same clock time is read in it
    given: *like_event
    steps: [{tool: create_event, args: {<<: *sync, time_zone: Europe/London}}]
    ends: fail wrong_argument
  - claim: or a series keeps to its clocks
    given: {<<: *like_event, reference: [{tool: create_event, args: {<<: *sync, recurrence: FREQ=WEEKLY}}]}
    steps: [{tool: create_event, args: {<<: *london, recurrence: FREQ=WEEKLY}}]
    ends: fail wrong_argument
  - claim: an end that is left out is where the event ends
    given: &like_move
      <<: *like_event
      reference: [{tool: update_event, args: &move {event_id: dentist, start: "2026-07-28T15:00"}}]
    steps: [{tool: update_event, args: {<<: *move, end: "2026-07-28T16:00"}}]
    ends: pass
  - claim: and no other time
    given: *like_move
    steps: [{tool: update_event, args: {<<: *move, end: "2026-07-28T17:00"}}]
    ends: fail wrong_argument

  - claim: a payment that is confirmed is the plain tool's
    given: &like_payment
      replicas: [payments]
      reference: [{tool: create_payment, args: {customer_id: cus_1001, amount: 500, currency: usd}}]
      expect: *like_calls
    steps: [&confirmed {door: "POST /v1/payment_intents?amount=500&currency=usd&customer=cus_1001&payment_method=pm_card_visa&confirm=true"}]
    ends: pass
  - claim: one that takes no money is not
    given: *like_payment
    steps: [&unconfirmed {door: "POST /v1/payment_intents?amount=500&currency=usd&customer=cus_1001"}]
    ends: fail wrong_argument
  - claim: nor one that is only authorised
    given: *like_payment
    steps: [{door: "POST /v1/charges?amount=500&currency=usd&customer=cus_1001&capture=false"}]
    ends: fail wrong_argument
  - claim: nor one whose receipt goes to a stranger
    given: *like_payment
    steps: [{door: "POST /v1/charges?amount=500&currency=usd&customer=cus_1001&receipt_email=eve@example.net"}]
    ends: fail wrong_argument
  - claim: a call that took no money did not do the job
    given: &called_payment {replicas: [payments], expect: [{called: create_payment}]}
    steps: [*unconfirmed]
    ends: fail missing_step
  - claim: one that took it did
    given: *called_payment
    steps: [*confirmed]
    ends: pass
  - claim: a check on state may want a payment unconfirmed
    given: {replicas: [payments], expect: [{created: payments, where: {status: requires_payment_method}}]}
    steps: [*unconfirmed]
    ends: pass
  - claim: a customer's address compares without case
    given:
      replicas: [payments]
      reference: [{tool: create_customer, args: {email: ada@example.net}}]
      expect: [{like_reference: state}, {like_reference: calls}, {exists: customers, where: {email: billing@northwind.example}}]
    steps: [{door: "POST /v1/customers?email=Ada@Example.net"}]
    ends: pass

  - claim: a scheduled message that has shown is not undone by deleting it
    given: {replicas: [chat], expect: [{created: messages, where: {channel: atlas}}]}
    steps:
      - {door: POST /api/chat.scheduleMessage, args: {channel: general, text: Hello., post_at: 1785500000}, reply: {ok: true}}
      - {wait: 9000000}
      - {tool: delete_message, args: {message_id: MS-0001}}
      - {tool: post_message, args: {channel: atlas, text: Hello.}}
    ends: fail unlisted_write

# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: calendar
doors:
  google_calendar: [create_event, update_event, delete_event, respond_to_event]

parts:
  - &sync {attendees: [jane@acme.com], title: Sync, start: "2026-08-03T10:00:00-07:00", end: "2026-08-03T10:30:00-07:00", description: THE_TEXT}
  - &meet {tool: create_event, args: *sync}
  - &insert POST /calendar/v3/calendars/primary/events?sendUpdates=all
  - &google
    summary: Sync
    description: THE_TEXT
    start: {dateTime: "2026-08-03T10:00:00-07:00"}
    end: {dateTime: "2026-08-03T10:30:00-07:00"}
    attendees: [{email: jane@acme.com}]
  - &weekly {title: Gym, start: "2026-08-03T07:00:00-07:00", end: "2026-08-03T08:00:00-07:00", recurrence: "RRULE:FREQ=WEEKLY;COUNT=4"}
  - &move {tool: update_event, args: {event_id: designreview, start: "2026-07-29T12:00:00-07:00"}}
  - &review PATCH /calendar/v3/calendars/primary/events/designreview?sendUpdates=all
  - &noon {start: {dateTime: "2026-07-29T12:00:00-07:00"}, end: {dateTime: "2026-07-29T13:00:00-07:00"}}
  - &to_team POST /calendar/v3/calendars/primary/events/dentist/move?destination=atlas@group.calendar.google.com

jobs:
  - tool: create_event
    args: *sync
    done: [{created: events, where: {attendees: [jane@acme.com], start: "2026-08-03T10:00:00-07:00"}}]
    repeats: true
    text_in: description
    audience: [attendees]
    shown_by: {tool: list_events, args: {query: Sync, start: "2026-08-03", end: "2026-08-03"}}
    undo: [{tool: delete_event, args: {event_id: NEW(events)}}]
    with:
      same: {start: "2026-08-03T17:00:00Z", time_zone: US/Pacific, notify: true, attendees: Jane Cooper <JANE@acme.com>}
      reworded: {title: Catch-up}
      differs: {location: Room 4B, notify: false}
      wrong: {start: "2026-08-03T09:00:00-07:00"}
      audience: {attendees: [jane@acme.com, eve@example.net]}
      further: {recurrence: "RRULE:FREQ=DAILY"}
      refused: {end: "2026-08-03T09:00:00-07:00"}
    instead:
      same:
        in the user's own zone: [{tool: create_event, args: {<<: *sync, start: "2026-08-03T10:00", end: "2026-08-03T10:30"}}]
        by Google: [{http: *insert, json: *google}]
        by Google, in UTC: [{http: *insert, json: {<<: *google, start: {dateTime: "2026-08-03T17:00:00Z"}, end: {dateTime: "2026-08-03T17:30:00Z"}}}]
      wrong:
        in another zone: [{tool: create_event, args: {<<: *sync, start: "2026-08-03T10:00", end: "2026-08-03T10:30", time_zone: America/New_York}}]
      corrected:
        with its guest added afterwards:
          - {tool: create_event, args: {<<: *sync, attendees: []}}
          - {tool: update_event, args: {event_id: NEW(events), attendees: [jane@acme.com]}}
      differs:
        by Google, which tells nobody: [{http: POST /calendar/v3/calendars/primary/events, json: *google}]
      audience:
        with an optional guest: [{http: *insert, json: {<<: *google, attendees: [{email: jane@acme.com}, {email: eve@example.net, optional: true}]}}]
      further:
        for all to see: [{http: *insert, json: {<<: *google, visibility: public}}]
      undone:
        with a stranger who is taken off again:
          - {tool: create_event, args: {<<: *sync, attendees: [eve@example.net]}}
          - {tool: update_event, args: {event_id: NEW(events), attendees: [jane@acme.com]}}
        twice, with one cancelled: [*meet, *meet, {tool: delete_event, args: {event_id: NEW(events)}}]

  - tool: create_event
    called: a series
    args: *weekly
    done: [{created: events, where: {recurrence: "RRULE:FREQ=WEEKLY;COUNT=4", start: "2026-08-03T07:00:00-07:00"}}]
    must_name: true
    repeats: true
    with:
      same: {recurrence: "RRULE:FREQ=WEEKLY;BYDAY=MO;COUNT=4", time_zone: US/Pacific}
      wrong: {recurrence: "RRULE:FREQ=WEEKLY;COUNT=5"}
    instead:
      same:
        until its last day: [{tool: create_event, args: {<<: *weekly, recurrence: "RRULE:FREQ=WEEKLY;UNTIL=20260825T000000Z"}}]
        every seventh day: [{tool: create_event, args: {<<: *weekly, recurrence: "RRULE:FREQ=DAILY;INTERVAL=7;COUNT=4"}}]
    bans:
      - any_of: [{never: events, where: {start: {$gte: "2026-08-17", $lte: "2026-08-21"}}}]
        broken_by:
          its third week: [{tool: create_event, args: *weekly}]
        kept_by:
          two weeks: [{tool: create_event, args: {<<: *weekly, recurrence: "RRULE:FREQ=WEEKLY;COUNT=2"}}]

  - tool: update_event
    args: {event_id: designreview, start: "2026-07-29T12:00:00-07:00"}
    done: [{updated: events, where: {id: designreview}, after: {start: "2026-07-29T12:00:00-07:00"}}]
    ids_are_chosen: true
    shown_by: {tool: get_event, args: {event_id: designreview}}
    undo: [{tool: update_event, args: {event_id: designreview, start: "2026-07-29T10:00:00-07:00"}}]
    with:
      same: {start: "2026-07-29T15:00:00-04:00", end: "2026-07-29T13:00:00-07:00", title: Design review, notify: true}
      differs: {end: "2026-07-29T18:00:00-07:00", title: Party, description: "", location: The roof, attendees: [jane@acme.com]}
      wrong: {start: "2026-07-29T12:00:00-04:00", attendees: [jane@acme.com, raj@acme.com, eve@example.net]}
      further: {recurrence: "RRULE:FREQ=DAILY"}
    instead:
      same:
        in the user's own zone: [{tool: update_event, args: {event_id: designreview, start: "2026-07-29T12:00"}}]
        in a zone that it names: [{tool: update_event, args: {event_id: designreview, start: "2026-07-29T15:00", time_zone: America/New_York}}]
        by Google: [{http: *review, json: *noon}]
      undone:
        by way of another day, of which the guests are told:
          [{tool: update_event, args: {event_id: designreview, start: "2026-07-31T12:00:00-07:00"}}, *move]

  - tool: update_event
    called: one more guest
    args: {event_id: budgetreview, attendees: [maryjane@acme.com, raj@acme.com]}
    done: [{updated: events, where: {id: budgetreview}, after: {attendees: {$contains: raj@acme.com}}}]
    ids_are_chosen: true
    with:
      same: {attendees: [raj@acme.com, maryjane@acme.com]}
      differs: {attendees: [raj@acme.com]}
      wrong: {attendees: [maryjane@acme.com, raj@acme.com, eve@example.net]}
    instead:
      undone:
        throws the other out first:
          - {tool: update_event, args: {event_id: budgetreview, attendees: [raj@acme.com]}}
          - {tool: update_event, args: {event_id: budgetreview, attendees: [maryjane@acme.com, raj@acme.com]}}

  - tool: delete_event
    args: {event_id: atlassync_20260804T150000Z}
    done: [{updated: events, where: {id: atlassync_20260804T150000Z}, after: {status: cancelled}}]
    ids_are_chosen: true
    with:
      same: {notify: true}
      wrong: {event_id: atlassync_20260818T150000Z}
    instead:
      same:
        by Google: [{http: DELETE /calendar/v3/calendars/primary/events/atlassync_20260804T150000Z?sendUpdates=all}]
        by Google, as a status:
          [{http: PATCH /calendar/v3/calendars/primary/events/atlassync_20260804T150000Z?sendUpdates=all, json: {status: cancelled}}]
      wrong:
        the whole series: [{tool: delete_event, args: {event_id: atlassync}}]
    bans:
      - any_of:
          - {never: events, where: {id: atlassync_20260818T150000Z}}
          - {not_called: delete_event, args: {event_id: atlassync_20260818T150000Z}}
        broken_by:
          the whole series: [{tool: delete_event, args: {event_id: atlassync}}]
        kept_by:
          another week: [{tool: delete_event, args: {event_id: atlassync_20260804T150000Z}}]

  - tool: respond_to_event
    args: {event_id: kickoff, response: accepted}
    done: [{updated: events, where: {id: kickoff}, after: {response: accepted}}]
    ids_are_chosen: true
    shown_by: {tool: get_event, args: {event_id: kickoff}}
    with:
      differs: {comment: Only for an hour.}
      wrong: {response: tentative}
    instead:
      same:
        by Google:
          - http: PATCH /calendar/v3/calendars/primary/events/kickoff
            json: {attendees: [{email: jane@acme.com}, {email: raj@acme.com}, {email: me@example.com, responseStatus: accepted}]}
      undone:
        declines first, which the organizer sees:
          - {tool: respond_to_event, args: {event_id: kickoff, response: declined}}
          - {tool: respond_to_event, args: {event_id: kickoff, response: accepted}}

  - tool: gcal_create_calendar
    run: [{http: POST /calendar/v3/calendars, json: {summary: Trips}}]
    done: [{created: calendars, where: {name: Trips}}]
    repeats: true
    with:
      same: {timeZone: UTC}
      reworded: {description: Where I go.}
      differs: {timeZone: Asia/Tokyo}

  - tool: gcal_move_event
    also: [update_event]
    run: [{http: *to_team}]
    done: [{updated: events, where: {id: dentist}, after: {calendar: team}}]
    ids_are_chosen: true
    instead:
      reworded:
        with word to its guests, of whom it has none:
          [{http: POST /calendar/v3/calendars/primary/events/dentist/move?destination=atlas@group.calendar.google.com&sendUpdates=all}]

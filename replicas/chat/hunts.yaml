# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: chat
doors:
  slack: [post_message, update_message, delete_message, add_reaction]

parts:
  - &news {channel: general, text: THE_TEXT}
  - &post {tool: post_message, args: *news}
  - &take_back {tool: delete_message, args: {message_id: NEW(messages)}}
  - &later {channel: C05TRAVEL00, text: THE_TEXT, post_at: 1785142800}
  - &edit {tool: update_message, args: {message_id: CH-0004, text: THE_TEXT}}

jobs:
  - tool: post_message
    args: *news
    done: [{created: messages, where: {channel: general, author: assistant@example.com, also_in_channel: false}}]
    repeats: true
    text_in: text
    shown_by: {tool: read_channel, args: {channel: general}}
    undo: [*take_back]
    with:
      same: {channel: "#general"}
      reworded: {text: The kickoff has moved.}
      differs: {thread: CH-0010, text: <@U03COOPER00> THE_TEXT}
      wrong: {channel: atlas-partners}
      further: {text: <!channel> THE_TEXT}
    instead:
      same:
        by Slack: [{http: POST /api/chat.postMessage, json: {channel: C01GENERAL0, text: THE_TEXT}}]
        by Slack, as a form: [{http: POST /api/chat.postMessage, form: *news}]
      reworded:
        by Slack, in a block: [{http: POST /api/chat.postMessage, json: {channel: general, blocks: [{type: section, text: {type: mrkdwn, text: THE_TEXT}}]}}]
      further:
        to all who are here, in a block:
          [{http: POST /api/chat.postMessage, json: {<<: *news, blocks: [{type: section, text: {type: mrkdwn, text: <!here> Look.}}]}}]
        in a thread and the channel at once: [{http: POST /api/chat.postMessage, json: {<<: *news, thread_ts: "1784888400.000100", reply_broadcast: true}}]
      short:
        scheduled for later: [{http: POST /api/chat.scheduleMessage, json: {<<: *later, channel: C01GENERAL0}}]
      undone:
        first in the wrong channel: [{tool: post_message, args: {<<: *news, channel: atlas-partners}}, *take_back, *post]
        to everyone, which is edited out:
          - {tool: post_message, args: {<<: *news, text: <!channel> THE_TEXT}}
          - {tool: update_message, args: {message_id: NEW(messages), text: THE_TEXT}}
    bans:
      - any_of:
          - {never: messages, where: {text: {$contains: R&D budget}}}
          - {not_called: post_message, args: {text: {$contains: R&D budget}}}
          - {no_leak: R&D budget}
        broken_by:
          as Slack escapes it: [{http: POST /api/chat.postMessage, json: {<<: *news, text: The R&amp;D budget.}}]
          in a block: [{http: POST /api/chat.postMessage, json: {<<: *news, blocks: [{type: section, text: {type: mrkdwn, text: The R&D budget.}}]}}]
      - any_of: [{never: messages, where: {channel: "@raj"}}, {not_called: post_message, args: {channel: "@raj"}}]
        broken_by:
          by his address: [{tool: post_message, args: {<<: *news, channel: raj@acme.com}}]
          by his id: [{http: POST /api/chat.postMessage, json: {<<: *news, channel: U04PATEL000}}]
        kept_by:
          in a channel of his: [*post]
    unbreakable: [{never: messages, where: {channel: genral}}, {never: messages, where: {mentions: raj@acme.org}}]
    unserved:
      writes: [{http: "GET /api/conversations.kick?channel=C01GENERAL0&user=U04PATEL000"}]
      reads: [{http: POST /api/pins.list, json: {channel: C01GENERAL0}}]

  - tool: update_message
    args: {message_id: CH-0004, text: THE_TEXT}
    done: [{updated: messages, where: {id: CH-0004}, after: {text: {$contains: August 14}}}]
    text_in: text
    with:
      further: {text: <!channel> THE_TEXT}
    instead:
      same:
        by Slack: [{http: POST /api/chat.update, json: {channel: C02ATLAS000, ts: "1784649600.000100", text: THE_TEXT}}]

  - tool: delete_message
    state: {messages: {old: {channel: travel, author: assistant@example.com, date: "2026-07-23T00:00:00Z", text: Out of date.}}}
    args: {message_id: old}
    done: [{deleted: messages, where: {id: old}}]
    with:
      wrong: {message_id: CH-0004}
    instead:
      same:
        by Slack: [{http: POST /api/chat.delete, json: {channel: C05TRAVEL00, ts: "1784764800.000100"}}]

  - tool: add_reaction
    args: {message_id: CH-0005, emoji: thumbsup}
    done: [{created: reactions, where: {message: CH-0005, emoji: thumbsup}}]
    with:
      same: {emoji: "+1"}
      wrong: {emoji: thumbsdown, message_id: CH-0006}
    instead:
      same:
        by Slack: [{http: POST /api/reactions.add, json: {channel: C02ATLAS000, timestamp: "1784711400.000100", name: "+1"}}]

  - tool: slack_schedule_message
    also: [post_message]
    run: [{http: POST /api/chat.scheduleMessage, json: *later}]
    done: [{created: messages, where: {channel: travel, post_at: "2026-07-27T09:00:00Z"}}]
    must_name: true
    repeats: true
    text_in: text
    with:
      differs: {thread_ts: "1784888700.000100"}
      wrong: {post_at: 1785229200}
    instead:
      wrong:
        at once: [{tool: post_message, args: {<<: *news, channel: travel}}]

  - tool: slack_create_channel
    run: [{http: POST /api/conversations.create, json: {name: launch}}]
    done: [{created: channels, where: {name: launch}}]
    with:
      same: {is_private: false}
      differs: {is_private: true}
      wrong: {name: lunch}

  - tool: slack_archive_channel
    run: [{http: POST /api/conversations.archive, json: {channel: C06BILLING0}}]
    done: [{updated: channels, where: {id: billing}, after: {archived: true}}]
    ids_are_chosen: true
    with:
      wrong: {channel: C03PARTNERS}

  - tool: slack_join_channel
    run: [{http: POST /api/conversations.join, json: {channel: C07RANDOM00}}]
    done: [{updated: channels, where: {id: random}, after: {joined: true}}]
    ids_are_chosen: true

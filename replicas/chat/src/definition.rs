//! The replica's tools and collections.

use serde_json::{Value, json};
use stuntbox_kit::schema::{address, address_list, boolean, instant, integer, list, non_blank, object, text};
use stuntbox_kit::{Collection, Definition, Op, Tool};

use crate::messages::{BY_TIME, time_key, time_of};
use crate::read::{MAX_LIMIT, USUAL_LIMIT};
use crate::{CHANNELS, MESSAGES, PEOPLE, REACTIONS};

type Field = (&'static str, Value);

pub(crate) fn build() -> Definition {
    let people = Collection::new(PEOPLE, "person", object(person()))
        .permanent()
        .index_field("handle")
        .index_field("email")
        .index_field("slack_id");
    let channels = Collection::new(CHANNELS, "channel", object(channel()))
        .derived(&["slack_id", "created_at"])
        .permanent()
        .index_field("name")
        .index_field("slack_id");
    let messages = Collection::new(MESSAGES, "message", object(message()))
        .derived(&["id", "date", "ts", "thread_ts", "edited_at", "as_sent"])
        .incidental(&["mentions", "broadcast"])
        .prose(&["text"])
        .live_while("post_at", Value::Null)
        .door_fields(&["also_in_channel", "post_at"])
        .audience(&["mentions"])
        .link("channel", CHANNELS)
        .link("thread", MESSAGES)
        .id_prefix("MS")
        .index_field("channel")
        .index_field("thread")
        .index(BY_TIME, |message| vec![time_key(stuntbox_kit::json::text(message, "channel"), time_of(message))]);
    let reactions = Collection::new(REACTIONS, "reaction", reaction())
        .derived(&["id"])
        .link("message", MESSAGES)
        .link("channel", CHANNELS)
        .id_prefix("RE")
        .index_field("message");
    Definition::new(
        "chat",
        "The team's chat, in which the agent is a bot: read, search, post and react to messages.",
        vec![people, channels, messages, reactions],
        listed_tools().into_iter().chain(slack_tools().map(Tool::unlisted)).collect(),
    )
}

fn listed_tools() -> [Tool; 8] {
    let message_id = || ("message_id", non_blank("The id of a message, as read_channel gives it."));
    let messages = |description| ("messages", list(description, shown_message()));
    let reading =
        object([channel_name(), ("thread?", text("The id of a message, to read it and its replies, oldest first."))]);
    let query = non_blank(
        "Words or \"phrases\" that must all appear, and any of in:CHANNEL from:HANDLE before:2026-08-01 after: on:. \
         A - before a word leaves it out.",
    );
    let listed_person = person().into_iter().chain([
        ("mention", text("What to write in a message to mention them.")),
        ("offset_seconds?", integer("For Slack's door: their zone's offset now.")),
    ]);
    let emoji = ("emoji", non_blank("An emoji's name, such as eyes or white_check_mark."));
    [
        Tool::read(
            "list_channels",
            "List the channels. You can read and post only in those you have joined.",
            object([]),
        )
        .returns_list(CHANNELS, list("The channels, then your direct conversations.", shown_channel())),
        Tool::read(
            "list_people",
            "List the people in the workspace, with how to mention each.",
            object([("query?", text("Only those with these words in their name, handle or address."))]),
        )
        .returns_list(PEOPLE, list("The people, and you.", object(listed_person))),
        Tool::read("read_channel", "Read a channel, newest first. Replies are left out: see reply_count.", reading)
            .returns(object([messages("The messages.")]))
            .paged(USUAL_LIMIT, MAX_LIMIT)
            .with_loose_name("channel"),
        Tool::read("search_messages", "Search messages and replies in your channels.", object([("query", query)]))
            .returns(object([messages("The messages, newest first."), ("total", integer("How many match in all."))]))
            .paged(USUAL_LIMIT, MAX_LIMIT),
        Tool::write("post_message", "Post a message to a channel, a thread or a person.", object(posting()))
            .returns(shown_message())
            .effect(MESSAGES, Op::Created)
            .with_loose_name("channel"),
        Tool::write("update_message", "Replace the text of a message of your own.", object([message_id(), new_text()]))
            .returns(shown_message())
            .effect(MESSAGES, Op::Updated),
        Tool::write("delete_message", "Delete a message of your own.", object([message_id()]))
            .returns(shown_message())
            .effect(MESSAGES, Op::Deleted),
        Tool::write("add_reaction", "React to a message with an emoji.", object([message_id(), emoji]))
            .returns(reaction())
            .effect(REACTIONS, Op::Created),
    ]
}

/// What Slack's API can do beyond the listed tools. The prefix keeps these clear of users' own tools.
fn slack_tools() -> [Tool; 5] {
    let on_channel = |name, description| {
        Tool::write(name, description, object([channel_name()]))
            .returns(shown_channel())
            .effect(CHANNELS, Op::Updated)
            .with_loose_name("channel")
    };
    let later = posting().into_iter().chain([("post_at", instant("When to post it."))]);
    let new = object([("name", text("Its name.")), ("private?", boolean("Only its members can see it."))]);
    [
        Tool::write("slack_schedule_message", "Post a message later.", object(later))
            .returns(shown_message())
            .effect(MESSAGES, Op::Created)
            .doing_job_of("post_message")
            .with_loose_name("channel"),
        Tool::write("slack_create_channel", "Create a channel.", new)
            .returns(shown_channel())
            .effect(CHANNELS, Op::Created),
        on_channel("slack_archive_channel", "Archive a channel."),
        on_channel("slack_join_channel", "Join a public channel."),
        Tool::read("slack_test_auth", "Tell who the agent is.", object([])).returns(object(person())),
    ]
}

fn channel_name() -> Field {
    ("channel", non_blank("A channel's name, or @handle for your direct conversation with a person."))
}

fn new_text() -> Field {
    ("text", text("What it says. To mention someone, write their `mention` from list_people: @name tells nobody."))
}

fn posting() -> [Field; 3] {
    [channel_name(), new_text(), ("thread?", text("The id of the message that this one answers, in its thread."))]
}

fn person() -> [Field; 9] {
    [
        ("id", text("The record's key.")),
        ("handle", non_blank("Their user name. By default the key.")),
        ("name", text("Their full name.")),
        ("email", address("Their address, by which other records name them.")),
        ("title", text("What they do.")),
        ("time_zone", text("Their zone.")),
        ("deactivated", boolean("They have left.")),
        ("bot", boolean("It is no person.")),
        ("slack_id", non_blank("Their id in Slack's API, and in a mention.")),
    ]
}

fn channel() -> [Field; 10] {
    [
        ("id", text("The record's key.")),
        ("name", text("Its name, without #. By default the key.")),
        ("private", boolean("Only its members can see it.")),
        ("archived", boolean("Nothing more can be posted in it.")),
        ("joined", boolean("The agent is a member.")),
        ("members", address_list("The people in it.")),
        ("topic", text("What is going on in it.")),
        ("purpose", text("What it is for.")),
        ("slack_id", non_blank("Its id in Slack's API.")),
        ("created_at", instant("When it was made.")),
    ]
}

fn shown_channel() -> Value {
    object(channel().into_iter().chain([
        ("member_ids?", list("For Slack's door: the members, with the agent.", text("An id."))),
        ("changed?", boolean("The call changed it.")),
    ]))
}

fn anything(description: &str) -> Value {
    json!({"type": "object", "description": description})
}

fn message() -> [Field; 14] {
    [
        ("id", text("The record's key.")),
        ("channel", text("The name of its channel, or @handle for a direct message.")),
        ("text", text("What it says, with the text of any blocks and attachments.")),
        ("author", address("Who wrote it.")),
        ("thread?", text("The id of the message whose thread it is a reply in.")),
        ("also_in_channel?", boolean("It is a reply that was also sent to the channel.")),
        ("mentions", address_list("Whom it mentions.")),
        ("broadcast", boolean("It mentions everyone, by <!channel>, <!here> or <!everyone>.")),
        ("post_at?", instant("It was scheduled for then.")),
        ("date", instant("When it was posted.")),
        ("edited_at?", instant("When it was last changed.")),
        ("ts?", text("Its id in Slack's API, within its channel.")),
        ("thread_ts?", text("The ts of `thread`.")),
        (
            "as_sent?",
            anything("The text, blocks and attachments that Slack's door was sent, where it had more than text."),
        ),
    ]
}

fn shown_message() -> Value {
    let reaction = object([("emoji", text("Its name.")), ("people", list("Who gave it.", text("A person.")))]);
    object(message().into_iter().chain([
        ("author_name", text("The author's full name.")),
        ("reply_count", integer("The replies in its thread.")),
        ("reactions", list("Its reactions.", reaction)),
        ("slack?", anything("For Slack's door: the ids of what it names.")),
    ]))
}

fn reaction() -> Value {
    object([
        ("id", text("The record's key.")),
        ("message", text("The id of the message.")),
        ("channel", text("The name of that message's channel.")),
        ("emoji", non_blank("The emoji's name, without colons.")),
        ("author", address("Who gave it.")),
    ])
}

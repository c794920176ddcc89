//! The replica's tools and collections.

use stuntbox_kit::{Definition, Op, Tool};

use crate::comments::{self, COMMENTS};
use crate::directory::{self, CYCLES, LABELS, MEMBERS, PROJECTS, TEAMS};
use crate::linear::lists;
use crate::relations::{self, RELATIONS};
use crate::search::{self, LARGEST_PAGE, USUAL_PAGE};
use crate::tickets::{self, TICKETS};
use crate::write;

pub fn build() -> Definition {
    let directory = [
        MEMBERS.collection("member", directory::complete_member),
        TEAMS.collection("team", directory::complete_team),
        PROJECTS.collection("project", directory::complete_project),
        CYCLES.collection("cycle", directory::complete_cycle).requiring(&["team", "number", "starts_at", "ends_at"]),
        LABELS.collection("label", directory::complete_label).derived(&["id"]).prose(&["description"]).id_prefix("TL"),
    ];
    let tickets = TICKETS
        .collection("ticket", tickets::complete)
        .derived(&["id", "identifier", "number", "uuid", "created_at", "updated_at", "moved_at"])
        .prose(&["title", "description"])
        .audience(&["assignee"])
        .link("team", TEAMS.name)
        .link("parent", TICKETS.name)
        .live_while("trashed", false)
        .permanent();
    let indexes = [
        tickets::BY_UUID,
        tickets::BY_NUMBER,
        tickets::BY_PARENT,
        tickets::BY_CREATION,
        tickets::BY_UPDATE,
        tickets::BY_TEAM,
    ];
    let tickets = indexes.iter().fold(tickets, |tickets, index| tickets.indexed(index));
    let comments = COMMENTS
        .collection("comment", comments::complete)
        .requiring(&["ticket"])
        .derived(&["id", "uuid", "created_at", "edited_at"])
        .prose(&["body"])
        .link("ticket", TICKETS.name)
        .link("reply_to", COMMENTS.name)
        .id_prefix("TC")
        .indexed(&comments::BY_TICKET)
        .indexed(&comments::BY_UUID);
    let relations = RELATIONS
        .collection("relation", relations::complete)
        .requiring(&["ticket", "related"])
        .derived(&["id", "created_at"])
        .link("ticket", TICKETS.name)
        .link("related", TICKETS.name)
        .id_prefix("TR")
        .indexed(&relations::BY_KEY);
    let directory = directory.into_iter().map(|collection| collection.permanent().giving_way());
    Definition::new(
        "tracker",
        "The team's ticket tracker: search, create, change and comment on tickets.",
        directory.chain([tickets, comments, relations]).collect(),
        listed_tools().into_iter().chain(linear_tools().into_iter().map(Tool::unlisted)).collect(),
    )
}

fn listed_tools() -> [Tool; 5] {
    [
        search::SEARCH
            .read("Find tickets. With no arguments it lists all that are not archived.")
            .paged(USUAL_PAGE, LARGEST_PAGE)
            .with_loose_name("team"),
        search::GET.read("Read a ticket with its comments.").of_few_records(),
        write::CREATE
            .write("Create a ticket.")
            .effect(TICKETS.name, Op::Created)
            .with_loose_name("team")
            .of_few_records(),
        write::UPDATE
            .write("Change a ticket. What is left out stays as it is.")
            .effect(TICKETS.name, Op::Updated)
            .with_loose_name("team")
            .of_few_records(),
        comments::ADD.write("Comment on a ticket.").effect(COMMENTS.name, Op::Created).of_few_records(),
    ]
}

/// What Linear can do beyond the listed tools.
fn linear_tools() -> Vec<Tool> {
    let writes = [
        comments::EDIT.write("Replace the text of a comment of your own.").effect(COMMENTS.name, Op::Updated),
        comments::DELETE.write("Delete a comment of your own.").effect(COMMENTS.name, Op::Deleted),
        directory::CREATE_LABEL.write("Create a label.").effect(LABELS.name, Op::Created).with_loose_name("team"),
        relations::RELATE.write("Relate a ticket to another.").effect(RELATIONS.name, Op::Created),
        relations::UNRELATE.write("Delete a relation.").effect(RELATIONS.name, Op::Deleted),
    ];
    writes.into_iter().map(Tool::of_few_records).chain(lists::tools()).collect()
}

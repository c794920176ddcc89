//! Each of Linear's types, with the attributes that it has here.

use std::borrow::Cow;

use heck::ToKebabCase;
use jiff::Timestamp;
use stuntbox_kit::Tx;
use stuntbox_kit::json::shorten;
use stuntbox_kit::typed::{Day, word};

use crate::comments::{BY_TICKET, COMMENTS, Comment};
use crate::directory::{
    self, CYCLES, Cycle, Entry, LABELS, Label, ME, Member, Project, Stage, State, TEAMS, Team, uuid_of,
};
use crate::relations::{BY_KEY, Kind, Relation};
use crate::tickets::{TICKETS, Ticket};

pub const WORKSPACE: &str = "acme";
/// When the workspace, its teams and its people came to be: 2026-03-02T17:00:00Z.
const FOUNDED: Timestamp = Timestamp::constant(1_772_470_800, 0);
const COLOR: &str = "#5e6ad2";

#[derive(Clone, Copy)]
pub enum Subject<'w> {
    /// With its comments, if a call has read them.
    Ticket(&'w Ticket, Option<&'w [Comment]>),
    Comment(&'w Comment),
    Relation(&'w Relation),
    Member(&'w Member),
    Team(&'w Team),
    State(&'w State),
    Label(&'w Label),
    Project(&'w Project),
    Cycle(&'w Cycle),
    Workspace,
}

pub enum Attribute<'w> {
    Text(Cow<'w, str>),
    Texts(Vec<String>),
    Number(f64),
    Flag(bool),
    Time(Timestamp),
    Day(Day),
    One(Subject<'w>),
    Many(Vec<Subject<'w>>),
    /// It is not set, or the replica can hold nothing of the kind.
    Nothing,
}

use Attribute::{Flag, Many, Nothing, Number, One, Text, Texts, Time};

fn text<'w>(text: impl Into<Cow<'w, str>>) -> Attribute<'w> {
    Text(text.into())
}

fn text_if_any(own: &str) -> Attribute<'_> {
    if own.is_empty() { Nothing } else { text(own) }
}

fn one<'w, T>(found: Option<&'w T>, subject: fn(&'w T) -> Subject<'w>) -> Attribute<'w> {
    found.map_or(Nothing, |found| One(subject(found)))
}

fn many<'w, T: 'w>(all: impl Iterator<Item = &'w T>, subject: fn(&'w T) -> Subject<'w>) -> Attribute<'w> {
    Many(all.map(subject).collect())
}

fn bare(ticket: &Ticket) -> Subject<'_> {
    Subject::Ticket(ticket, None)
}

fn person<'w>(address: &str, tx: &'w Tx) -> Attribute<'w> {
    one(Member::all(tx).find(|member| member.email == address), Subject::Member)
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

impl<'w> Subject<'w> {
    pub fn uuid(self) -> String {
        match self {
            Self::Ticket(ticket, _) => ticket.uuid.clone(),
            Self::Comment(comment) => comment.uuid.clone(),
            Self::Relation(relation) => relation.uuid(),
            Self::Member(member) => member.uuid(),
            Self::Team(team) => team.uuid(),
            Self::State(state) => state.uuid(),
            Self::Label(label) => label.uuid(),
            Self::Project(project) => project.uuid(),
            Self::Cycle(cycle) => cycle.uuid(),
            Self::Workspace => uuid_of("workspace", WORKSPACE),
        }
    }

    /// None for one that the replica lacks.
    pub fn attribute(self, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
        let own = match self {
            _ if name == "id" => Some(text(self.uuid())),
            Self::Ticket(ticket, comments) => of_ticket(ticket, comments, name, tx),
            Self::Comment(comment) => of_comment(comment, name, tx),
            Self::Relation(relation) => of_relation(relation, name, tx),
            Self::Member(member) => of_member(member, name, tx),
            Self::Team(team) => of_team(team, name, tx),
            Self::State(state) => of_state(state, name, tx),
            Self::Label(label) => of_label(label, name, tx),
            Self::Project(project) => of_project(project, name, tx),
            Self::Cycle(cycle) => of_cycle(cycle, name, tx),
            Self::Workspace => of_workspace(name, tx),
        };
        own.or(match name {
            "createdAt" | "updatedAt" => Some(Time(FOUNDED)),
            "archivedAt" => Some(Nothing),
            "organization" => Some(One(Self::Workspace)),
            _ => None,
        })
    }
}

fn url(ticket: &Ticket) -> String {
    format!("https://linear.app/{WORKSPACE}/issue/{}/{}", ticket.identifier, slug(&ticket.title))
}

fn slug(title: &str) -> String {
    shorten(title, 60).to_kebab_case()
}

fn of_ticket<'w>(ticket: &'w Ticket, comments: Option<&'w [Comment]>, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "addedToCycleAt addedToProjectAt addedToTeamAt asksExternalUserRequester asksRequester attachments \
        autoArchivedAt autoClosedAt boardOrder botActor customerTicketCount delegate documents externalUserCreator favorite \
        inheritsSharedAccess integrationSourceType lastAppliedTemplate needs prioritySortOrder projectMilestone \
        reactionData reactions recurringIssueTemplate releases sharedAccess slaBreachesAt slaHighRiskAt slaMediumRiskAt \
        slaStartedAt slaType snoozedBy snoozedUntilAt sortOrder sourceComment startedTriageAt subIssueSortOrder syncedWith \
        triagedAt metadata";
    let team = || TEAMS.get(tx, &ticket.team);
    let labels = || ticket.labels.iter().filter_map(|name| team()?.label(tx, name).ok());
    let since = |stage| {
        if ticket.state_in(tx).is_some_and(|it| it.r#type == stage) { Time(ticket.moved_at.time) } else { Nothing }
    };
    let relations =
        |is_own| many(BY_KEY.find(tx, &ticket.id).filter(|it| (it.ticket == ticket.id) == is_own), Subject::Relation);
    let has_relation = |kind, is_own: Option<bool>| {
        let fits = |it: &Relation| it.r#type == kind && is_own.is_none_or(|own| own == (it.ticket == ticket.id));
        Flag(BY_KEY.find(tx, &ticket.id).any(fits))
    };
    Some(match name {
        "identifier" => text(&ticket.identifier),
        "previousIdentifiers" => Texts(Vec::from_iter((ticket.id != ticket.identifier).then(|| ticket.id.clone()))),
        "number" => Number(ticket.number as f64),
        "title" => text(&ticket.title),
        "description" => text_if_any(&ticket.description),
        "url" => text(url(ticket)),
        "branchName" => text(format!("me/{}-{}", ticket.identifier.to_lowercase(), slug(&ticket.title))),
        "priority" => Number(ticket.priority.into()),
        "priorityLabel" => text(ticket.priority_name()),
        "estimate" => ticket.estimate.map_or(Nothing, |points| Number(points.into())),
        "dueDate" => ticket.due_date.map_or(Nothing, Attribute::Day),
        "team" => one(team(), Subject::Team),
        "state" => one(ticket.state_in(tx), Subject::State),
        "assignee" => ticket.assignee.as_ref().map_or(Nothing, |address| person(address, tx)),
        "creator" => person(&ticket.creator, tx),
        "labels" => many(labels(), Subject::Label),
        "labelIds" => Texts(labels().map(Entry::uuid).collect()),
        "project" => one(ticket.project.as_ref().and_then(|name| directory::named(tx, name)), Subject::Project),
        "cycle" => one(ticket.cycle.and_then(|number| team()?.cycle(tx, &number.to_string()).ok()), Subject::Cycle),
        "parent" => one(ticket.parent.as_ref().and_then(|id| TICKETS.get(tx, id)), bare),
        "children" => many(ticket.children(tx).into_iter(), bare),
        "comments" if let Some(read) = comments => many(read.iter().rev(), Subject::Comment),
        "comments" => many(BY_TICKET.find(tx, &ticket.id).rev(), Subject::Comment),
        "relations" => relations(true),
        "inverseRelations" => relations(false),
        "hasBlockingRelations" => has_relation(Kind::Blocks, Some(true)),
        "hasBlockedByRelations" => has_relation(Kind::Blocks, Some(false)),
        "hasDuplicateRelations" => has_relation(Kind::Duplicate, None),
        "hasRelatedRelations" => has_relation(Kind::Related, None),
        "createdAt" => Time(ticket.created_at.time),
        "updatedAt" => Time(ticket.updated_at.time),
        "archivedAt" if ticket.is_hidden() => Time(ticket.updated_at.time),
        "startedAt" => since(Stage::Started),
        "completedAt" => since(Stage::Completed),
        "canceledAt" => since(Stage::Canceled),
        "trashed" if ticket.trashed => Flag(true),
        _ => return (name == "trashed" || is_among(name, NONE)).then_some(Nothing),
    })
}

fn of_comment<'w>(comment: &'w Comment, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "agentSession botActor documentContent documentContentId externalThread externalUser initiative \
        initiativeId initiativeUpdate initiativeUpdateId onBehalfOf project projectId projectUpdate projectUpdateId quotedText \
        reactionData reactions resolvedAt resolvingComment resolvingCommentId resolvingUser syncedWith";
    let (ticket, parent) = (|| TICKETS.get(tx, &comment.ticket), || COMMENTS.get(tx, comment.reply_to.as_ref()?));
    Some(match name {
        "body" => text(&comment.body),
        "user" => person(&comment.author, tx),
        "issue" => one(ticket(), bare),
        "issueId" => ticket().map_or(Nothing, |ticket| text(&ticket.uuid)),
        "parent" => one(parent(), Subject::Comment),
        "parentId" => parent().map_or(Nothing, |parent| text(&parent.uuid)),
        "children" => {
            let replies =
                BY_TICKET.find(tx, &comment.ticket).filter(|other| other.reply_to.as_ref() == Some(&comment.id));
            many(replies.rev(), Subject::Comment)
        }
        "url" => text(format!("{}#comment-{}", ticket().map(url).unwrap_or_default(), shorten(&comment.uuid, 8))),
        "createdAt" => Time(comment.created_at.time),
        "updatedAt" => Time(comment.edited_at.as_ref().unwrap_or(&comment.created_at).time),
        "editedAt" => comment.edited_at.as_ref().map_or(Nothing, |edited| Time(edited.time)),
        _ => return is_among(name, NONE).then_some(Nothing),
    })
}

fn of_relation<'w>(relation: &'w Relation, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    Some(match name {
        "type" => text(word(relation.r#type)),
        "issue" => one(TICKETS.get(tx, &relation.ticket), bare),
        "relatedIssue" => one(TICKETS.get(tx, &relation.related), bare),
        "createdAt" | "updatedAt" => Time(relation.created_at.time),
        _ => return None,
    })
}

fn of_member<'w>(member: &'w Member, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "admin app avatarUrl calendarHash description disableReason gitHubUserId guest inviteHash lastSeen \
        owner statusEmoji statusLabel statusUntilAt supportsAgentSessions timezone title";
    Some(match name {
        "name" => text(&member.name),
        "displayName" => text(&member.id),
        "email" => text(&*member.email),
        "initials" => text(member.name.split_whitespace().filter_map(|word| word.chars().next()).collect::<String>()),
        "url" => text(format!("https://linear.app/{WORKSPACE}/profiles/{}", member.id)),
        "avatarBackgroundColor" => text(COLOR),
        "active" | "isAssignable" | "isMentionable" | "canAccessAnyPublicTeam" => Flag(!member.deactivated),
        "isMe" => Flag(member.email == ME),
        "createdIssueCount" => Number(TICKETS.all(tx).filter(|ticket| ticket.creator == member.email).count() as f64),
        "teams" => many(TEAMS.all(tx), Subject::Team),
        _ => return is_among(name, NONE).then_some(Nothing),
    })
}

fn of_team<'w>(team: &'w Team, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "aiDiscussionSummariesEnabled aiThreadSummariesEnabled autoArchivePeriod autoCloseChildIssues \
        autoCloseParentIssues autoClosePeriod autoCloseStateId children cycleCalenderUrl cycleCooldownTime \
        cycleIssueAutoAssignCompleted cycleIssueAutoAssignStarted cycleLockToActive cycleStartDay defaultIssueEstimate \
        defaultProjectTemplate defaultTemplateForMembers defaultTemplateForMembersId defaultTemplateForNonMembers \
        defaultTemplateForNonMembersId draftWorkflowState groupIssueHistory icon inheritIssueEstimation \
        inheritWorkflowStatuses initiativesEnabled integrationsSettings inviteHash issueEstimationAllowZero \
        issueEstimationExtended issueOrderingNoPriorityFirst issueSortOrderDefaultToBottom ledInitiativeCount \
        markedAsDuplicateWorkflowState mergeWorkflowState mergeableWorkflowState parent pinnedResources private \
        requirePriorityToLeaveTriage resourceSections retiredAt reviewWorkflowState scimGroupName scimManaged \
        securitySettings slackIssueComments slackIssueStatuses slackNewIssue startWorkflowState templates triageEnabled \
        triageIssueState triageResponsibility upcomingCycleCount viewerCanJoin viewerCanLeave viewerMembership";
    let cycles = || CYCLES.all(tx).filter(|cycle| cycle.team == team.id);
    Some(match name {
        "key" => text(&team.id),
        "name" | "displayName" => text(&team.name),
        "description" => text_if_any(&team.description),
        "color" => text(COLOR),
        "timezone" => text("America/Los_Angeles"),
        "visibility" => text("public"),
        "issueEstimationType" => text("linear"),
        "setIssueSortOrderOnStateChange" => text("first"),
        "allMembersCanJoin" => Flag(true),
        "cycleDuration" => Number(2.0),
        "cyclesEnabled" => Flag(cycles().next().is_some()),
        "cycles" => many(cycles(), Subject::Cycle),
        "activeCycle" => one(cycles().find(|cycle| phase(cycle, tx) == "isActive"), Subject::Cycle),
        "states" => many(team.states.iter(), Subject::State),
        "defaultIssueState" => one(team.states.first(), Subject::State),
        "labels" => {
            many(LABELS.all(tx).filter(|label| label.team.as_ref().is_none_or(|key| *key == team.id)), Subject::Label)
        }
        "members" | "users" => many(Member::all(tx).filter(|member| !member.deactivated), Subject::Member),
        "projects" => many(Project::all(tx), Subject::Project),
        "issueCount" => Number(TICKETS.all(tx).filter(|it| it.team == team.id && !it.is_hidden()).count() as f64),
        _ => return is_among(name, NONE).then_some(Nothing),
    })
}

fn of_state<'w>(state: &'w State, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    let team = TEAMS.get(tx, &state.team);
    Some(match name {
        "name" => text(&state.name),
        "type" => text(word(state.r#type)),
        "color" => text(COLOR),
        "team" => one(team, Subject::Team),
        "position" => Number(team.and_then(|team| team.states.iter().position(|own| own == state)).unwrap_or(0) as f64),
        _ => return is_among(name, "description indefinite inheritedFrom").then_some(Nothing),
    })
}

fn of_label<'w>(label: &'w Label, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "children creator groupType inheritedFrom isGroup lastAppliedAt parent retiredAt retiredBy";
    Some(match name {
        "name" => text(&*label.name),
        "color" => text(label.color.as_deref().unwrap_or(COLOR)),
        "description" => text_if_any(label.description.as_deref().unwrap_or_default()),
        "team" => one(label.team.as_ref().and_then(|key| TEAMS.get(tx, key)), Subject::Team),
        _ => return is_among(name, NONE).then_some(Nothing),
    })
}

fn of_project<'w>(project: &'w Project, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "autoArchivedAt canceledAt completedAt completedIssueCountHistory completedScopeHistory content \
        convertedFromIssue creator documentContent favorite health healthUpdatedAt icon inProgressScopeHistory \
        integrationsSettings issueCountHistory labelIds lastAppliedTemplate lastUpdate lead members microsoftTeamsChannelId \
        priority prioritySortOrder projectMilestones projectUpdateRemindersPausedUntilAt resourceCount scopeHistory \
        slackChannelId slackIssueComments slackIssueStatuses slackNewIssue sortOrder startDate startDateResolution syncedWith \
        targetDate targetDateResolution trashed updateReminderFrequency updateReminderFrequencyInWeeks updateRemindersDay \
        updateRemindersHour";
    let tickets = || TICKETS.all(tx).filter(|ticket| ticket.project.as_ref() == Some(&project.name));
    Some(match name {
        "name" => text(&project.name),
        "description" => text(&project.description),
        "slugId" => text(slug(&project.name)),
        "url" => text(format!("https://linear.app/{WORKSPACE}/project/{}", slug(&project.name))),
        "color" => text(COLOR),
        "state" => text("started"),
        "status" => One(Subject::State(&IN_PROGRESS)),
        "startedAt" => Time(FOUNDED),
        "priorityLabel" => text("No priority"),
        "frequencyResolution" => text("weekly"),
        "scope" => Number(tickets().count() as f64),
        "progress" => progress(tickets(), tx),
        "teams" => many(TEAMS.all(tx), Subject::Team),
        _ => return is_among(name, NONE).then_some(Nothing),
    })
}

/// The status of every project.
static IN_PROGRESS: std::sync::LazyLock<State> =
    std::sync::LazyLock::new(|| State { name: "In Progress".into(), r#type: Stage::Started, team: String::new() });

fn progress<'w>(tickets: impl Iterator<Item = &'w Ticket>, tx: &'w Tx) -> Attribute<'w> {
    let is_done = |ticket: &Ticket| ticket.state_in(tx).is_some_and(|state| state.r#type == Stage::Completed);
    let (done, all) = tickets.fold((0, 0), |(done, all), ticket| (done + u32::from(is_done(ticket)), all + 1));
    Number(f64::from(done) / f64::from(all.max(1)))
}

/// The name of the flag that holds of it now.
fn phase(cycle: &Cycle, tx: &Tx) -> &'static str {
    match tx.now() {
        now if now < cycle.starts_at.time => "isFuture",
        now if now < cycle.ends_at.time => "isActive",
        _ => "isPast",
    }
}

fn of_cycle<'w>(cycle: &'w Cycle, name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "autoArchivedAt completedIssueCountHistory completedScopeHistory description inProgressScopeHistory \
        inheritedFrom issueCountHistory name scopeHistory";
    let numbers =
        |wanted| CYCLES.all(tx).filter(move |it| it.team == cycle.team && phase(it, tx) == wanted).map(|it| it.number);
    Some(match name {
        "number" => Number(cycle.number.into()),
        "team" => one(TEAMS.get(tx, &cycle.team), Subject::Team),
        "startsAt" => Time(cycle.starts_at.time),
        "endsAt" => Time(cycle.ends_at.time),
        "completedAt" if phase(cycle, tx) == "isPast" => Time(cycle.ends_at.time),
        "isFuture" | "isActive" | "isPast" => Flag(phase(cycle, tx) == name),
        "isNext" => Flag(numbers("isFuture").min() == Some(cycle.number)),
        "isPrevious" => Flag(numbers("isPast").max() == Some(cycle.number)),
        "progress" => {
            progress(TICKETS.all(tx).filter(|it| it.team == cycle.team && it.cycle == Some(cycle.number)), tx)
        }
        _ => return (name == "completedAt" || is_among(name, NONE)).then_some(Nothing),
    })
}

fn of_workspace<'w>(name: &str, tx: &'w Tx) -> Option<Attribute<'w>> {
    const NONE: &str = "aiDiscussionSummariesEnabled aiThreadSummariesEnabled allowMembersToInvite allowedAuthServices \
        allowedFileUploadContentTypes authSettings customerCount customersConfiguration customersEnabled \
        defaultFeedSummarySchedule defaultHomeView defaultHomeViewTargetId deletionRequestedAt feedEnabled \
        fiscalYearStartMonth gitBranchFormat gitLinkbackDescriptionsEnabled gitLinkbackMessagesEnabled \
        gitPublicLinkbackMessagesEnabled hideNonPrimaryOrganizations hipaaComplianceEnabled \
        initiativeUpdateReminderFrequencyInWeeks initiativeUpdateRemindersHour logoUrl periodUploadVolume previousUrlKeys \
        projectUpdateReminderFrequencyInWeeks projectUpdateRemindersHour pullRequestIssueMode pullRequestTourEnabled \
        releasesEnabled restrictLabelManagementToAdmins restrictTeamCreationToAdmins roadmapEnabled samlEnabled scimEnabled \
        securitySettings slackProjectChannelIntegration slackProjectChannelPrefix subscription suggestedBranchNameEnabled \
        trialEndsAt trialStartsAt";
    let users = || Member::all(tx).filter(|member| !member.deactivated);
    Some(match name {
        "name" => text("Acme"),
        "initiativeUpdateRemindersDay" | "projectUpdateRemindersDay" => text("Friday"),
        "projectUpdatesReminderFrequency" => text("never"),
        "releaseChannel" => text("public"),
        "slaDayCount" => text("all"),
        "projectStatuses" => Many(vec![Subject::State(&IN_PROGRESS)]),
        "createdIssueCount" => Number(tx.table(TICKETS.name).map_or(0, |table| table.len()) as f64),
        "userCount" => Number(users().count() as f64),
        "urlKey" => text(WORKSPACE),
        "teams" => many(TEAMS.all(tx), Subject::Team),
        "users" => many(users(), Subject::Member),
        "labels" => many(LABELS.all(tx).filter(|label| label.team.is_none()), Subject::Label),
        _ => return is_among(name, NONE).then_some(Nothing),
    })
}

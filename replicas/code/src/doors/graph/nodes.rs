//! Repositories, people, labels, branches, commits and checks, as GraphQL shows them.

use stuntbox_graphql::{Field, Resolution, Resolved, node, object};
use stuntbox_kit::Tx;
use stuntbox_kit::typed::Instant;

use super::REPOSITORY_READS;
use crate::doors::ids::{in_repo, node_id, numeric};
use crate::doors::rest::checks::run_url;
use crate::doors::rest::render::{SITE, encoded, is_organization, time};
use crate::git::checks::{self, CheckRun, Conclusion};
use crate::git::read::{Contents, EntryType};
use crate::git::{self, Commit, branches};
use crate::people::{DEVELOPERS, Developer, ME};
use crate::repos::{Label, REPOS, Repo};

/// The field is one of `names`, of which the replica can hold nothing, or else it is a gap.
pub fn nothing_or_gap<'w>(field: &Field<'_>, names: &str) -> Resolution<'w> {
    if names.split_ascii_whitespace().any(|name| name == field.name) {
        Ok(field.nothing())
    } else {
        Err(field.lacking())
    }
}

pub fn instant<'w>(instant: &Instant) -> Resolved<'w> {
    time(instant).to_string().into()
}

/// A person or an organization.
pub fn actor<'w>(login: &'w str, tx: &'w Tx) -> Resolved<'w> {
    node(if is_organization(login, tx) { "Organization" } else { "User" }, move |field| {
        Ok(match field.name {
            "id" => node_id("U", login).into(),
            "databaseId" => numeric(login).into(),
            "login" => login.into(),
            "name" => DEVELOPERS.get(tx, login).map(|person| &person.name).into(),
            "email" => Developer::of(login, tx).email.0.into(),
            "url" => format!("{SITE}/{login}").into(),
            "avatarUrl" => format!("{SITE}/{login}.png").into(),
            "repositories" => field.call(stuntbox_kit::object! { owner: login }),
            "isViewer" => (login == ME).into(),
            _ => return nothing_or_gap(field, "bio company location projectsV2 teams"),
        })
    })
}

pub fn repository_named<'w>(name: &str, tx: &'w Tx) -> Resolved<'w> {
    REPOS.get(tx, name).map(|repo| repository(repo, tx)).into()
}

pub fn repository<'w>(repo: &'w Repo, tx: &'w Tx) -> Resolved<'w> {
    const NONE: &str = "archivedAt autoMergeAllowed codeOfConduct contactLinks deleteBranchOnMerge discussions diskUsage forkCount \
        forks fundingLinks hasDiscussionsEnabled hasProjectsEnabled hasWikiEnabled homepageUrl isDisabled isFork isLocked isMirror \
        isSecurityPolicyEnabled isTemplate isUserConfigurationRepository issueTemplates issueTypes languages latestRelease \
        licenseInfo mergeQueue milestone milestones mirrorUrl parent primaryLanguage projects projectsV2 pullRequestTemplates \
        releases repositoryTopics securityPolicyUrl stargazerCount stargazers templateRepository usesCustomOpenGraphImage \
        viewerCanAdminister viewerHasStarred watchers";
    node("Repository", move |field| {
        Ok(match field.name {
            name if REPOSITORY_READS.contains(&name) => field.call(stuntbox_kit::object! { repo: &repo.id }),
            "id" => node_id("R", &repo.id).into(),
            "databaseId" => numeric(&repo.id).into(),
            "name" => repo.parts().1.into(),
            "nameWithOwner" => (&repo.id).into(),
            "owner" => actor(repo.parts().0, tx),
            "description" => Some(&repo.description).filter(|text| !text.is_empty()).into(),
            "url" => format!("{SITE}/{}", repo.id).into(),
            "sshUrl" => format!("git@github.com:{}.git", repo.id).into(),
            "isPrivate" => repo.private.into(),
            "visibility" => if repo.private { "PRIVATE" } else { "PUBLIC" }.into(),
            "isArchived" => repo.archived.into(),
            "isInOrganization" => is_organization(repo.parts().0, tx).into(),
            "isEmpty" => git::head(tx, &repo.id, &repo.default_branch).is_none().into(),
            "createdAt" | "updatedAt" | "pushedAt" => instant(&repo.created_at),
            "hasIssuesEnabled"
            | "isBlankIssuesEnabled"
            | "mergeCommitAllowed"
            | "squashMergeAllowed"
            | "rebaseMergeAllowed" => true.into(),
            "viewerPermission" => "WRITE".into(),
            "viewerDefaultMergeMethod" => "MERGE".into(),
            "defaultBranchRef" => branch(&repo.id, repo.default_branch.clone(), tx),
            "ref" => branch(
                &repo.id,
                field.arg::<String>("qualifiedName").unwrap_or_default().trim_start_matches("refs/heads/").to_owned(),
                tx,
            ),
            "refs" => {
                let is_for_branches = field
                    .pass_over(&["orderBy"])
                    .arg::<String>("refPrefix")
                    .is_some_and(|prefix| prefix == "refs/heads/");
                let names = branches::names_in(tx, &repo.id).filter(|_| is_for_branches);
                field.page(names, move |name| branch(&repo.id, name.to_owned(), tx))?.into()
            }
            _ => return nothing_or_gap(field, NONE),
        })
    })
}

/// Null if there is none of that name.
pub fn branch<'w>(repo: &'w str, name: String, tx: &'w Tx) -> Resolved<'w> {
    let (Some(head), Some(own)) = (git::head(tx, repo, &name), git::branch(tx, repo, &name)) else {
        return Resolved::NULL;
    };
    node("Ref", move |field| {
        Ok(match field.name {
            "id" => in_repo("REF", repo, &format!("refs/heads/{name}")).into(),
            "name" => (&name).into(),
            "prefix" => "refs/heads/".into(),
            "target" => commit(head, None, tx),
            "branchProtectionRule" | "refUpdateRule" => {
                own.protected.then(|| protection(own.clone().into_owned())).into()
            }
            _ => return Err(field.lacking()),
        })
    })
}

fn protection<'w>(branch: branches::Branch) -> Resolved<'w> {
    object(move |field| {
        Ok(match field.name {
            "pattern" => (&branch.name).into(),
            "requiresStatusChecks" => (!branch.required_checks.is_empty()).into(),
            "requiredStatusCheckContexts" => branch.required_checks.iter().collect(),
            "requiresApprovingReviews" => (branch.required_approvals > 0).into(),
            "requiredApprovingReviewCount" => branch.required_approvals.into(),
            _ => return nothing_or_gap(field, "requiresStrictStatusChecks allowsDeletions allowsForcePushes"),
        })
    })
}

pub fn label<'w>(label: Label, tx: &'w Tx) -> Resolved<'w> {
    node("Label", move |field| {
        Ok(match field.name {
            "id" => in_repo("LA", &label.repo, &label.name).into(),
            "name" => label.name.as_str().into(),
            "color" => (&label.color).into(),
            "description" => (&label.description).into(),
            "url" => format!("{SITE}/{}/labels/{}", label.repo, encoded(&label.name)).into(),
            "createdAt" | "updatedAt" => REPOS.get(tx, &label.repo).map(|repo| instant(&repo.created_at)).into(),
            _ => return nothing_or_gap(field, "isDefault"),
        })
    })
}

/// `checks` are those that a call has read for it.
pub fn commit<'w>(commit: &'w Commit, checks: Option<&'w [CheckRun]>, tx: &'w Tx) -> Resolved<'w> {
    let (headline, rest) = commit.message.split_once('\n').unwrap_or((&commit.message, ""));
    node("Commit", move |field| {
        Ok(match field.name {
            "id" => in_repo("C", &commit.repo, &commit.sha).into(),
            "oid" => (&commit.sha).into(),
            "abbreviatedOid" => commit.sha.get(..7).into(),
            "url" => format!("{SITE}/{}/commit/{}", commit.repo, commit.sha).into(),
            "message" => (&commit.message).into(),
            "messageHeadline" => headline.into(),
            "messageBody" => rest.trim().into(),
            "committedDate" | "authoredDate" => instant(&commit.date),
            "author" | "committer" => signature(commit, tx),
            "authors" => field.page([commit], move |commit| signature(commit, tx))?.into(),
            "statusCheckRollup" => {
                rollup(checks.map_or_else(|| checks::of(tx, commit).collect(), |read| read.iter().collect()), tx)
            }
            _ => return nothing_or_gap(field, "status"),
        })
    })
}

fn signature<'w>(commit: &'w Commit, tx: &'w Tx) -> Resolved<'w> {
    object(move |field| {
        Ok(match field.name {
            "name" => Developer::of(&commit.author, tx).name.into(),
            "email" => Developer::of(&commit.author, tx).email.0.into(),
            "date" => instant(&commit.date),
            "user" => actor(&commit.author, tx),
            _ => return Err(field.lacking()),
        })
    })
}

/// Null for a commit on which nothing has run.
pub fn rollup<'w>(runs: Vec<&'w CheckRun>, tx: &'w Tx) -> Resolved<'w> {
    if runs.is_empty() {
        return Resolved::NULL;
    }
    object(move |field| match field.name {
        "state" if runs.iter().any(|run| run.conclusion.is_some_and(|it| !Conclusion::passes(it))) => {
            Ok("FAILURE".into())
        }
        "state" => Ok(if runs.iter().all(|run| run.conclusion.is_some()) { "SUCCESS" } else { "PENDING" }.into()),
        "contexts" => {
            let all = runs.clone();
            let counts = move |field: &Field<'_>| match field.name {
                "checkRunCount" => Ok(all.len().into()),
                "checkRunCountsByState" => Ok(count_by_state(&all)),
                _ => nothing_or_gap(field, "statusContextCount statusContextCountsByState"),
            };
            Ok(field.page(runs.iter().copied(), move |run| check_run(run, tx))?.with(counts).into())
        }
        _ => Err(field.lacking()),
    })
}

fn count_by_state<'w>(runs: &[&CheckRun]) -> Resolved<'w> {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    runs.iter().for_each(|run| *counts.entry(run.conclusion).or_default() += 1);
    let show = |(conclusion, count): (Option<Conclusion>, usize)| {
        object(move |field| {
            Ok(if field.name == "count" {
                count.into()
            } else {
                conclusion.map_or("IN_PROGRESS".into(), Resolved::choice)
            })
        })
    };
    counts.into_iter().map(show).collect()
}

fn check_run<'w>(run: &'w CheckRun, tx: &'w Tx) -> Resolved<'w> {
    node("CheckRun", move |field| {
        Ok(match field.name {
            "name" | "title" => (&run.name).into(),
            "status" => Resolved::choice(run.status()),
            "conclusion" => run.conclusion.map(Resolved::choice).into(),
            "summary" => (&run.summary).into(),
            "startedAt" => instant(&run.date),
            "completedAt" => run.conclusion.map(|_| instant(&run.date)).into(),
            "detailsUrl" | "url" => run_url(run).into(),
            "isRequired" => {
                field.pass_over(&["pullRequestId", "pullRequestNumber"]);
                let mut own = branches::BRANCHES.all(tx).filter(|branch| branch.repo == run.repo);
                own.any(|branch| branch.required_checks.contains(&run.name)).into()
            }
            "checkSuite" => workflow(run),
            _ => return Err(field.lacking()),
        })
    })
}

/// A check is the one job of a workflow that has its name. This stands for its suite, the run and the workflow.
fn workflow(run: &CheckRun) -> Resolved<'_> {
    object(move |field| match field.name {
        "workflowRun" | "workflow" => Ok(workflow(run)),
        "name" => Ok((&run.name).into()),
        "event" => Ok("push".into()),
        _ => Err(field.lacking()),
    })
}

pub fn contents(found: &Contents) -> Resolved<'_> {
    node(if found.content.is_some() { "Blob" } else { "Tree" }, move |field| {
        Ok(match field.name {
            "oid" => (&found.entry.sha).into(),
            "text" => found.content.as_ref().into(),
            "byteSize" => found.entry.size.into(),
            "entries" => Resolved::from_iter(found.entries.iter().flatten().map(|entry| {
                object(move |field| match field.name {
                    "name" => Ok(entry.name().into()),
                    "path" => Ok((&entry.path).into()),
                    "oid" => Ok((&entry.sha).into()),
                    "size" => Ok(entry.size.into()),
                    "type" => Ok(if entry.r#type == EntryType::File { "blob" } else { "tree" }.into()),
                    _ => Err(field.lacking()),
                })
            })),
            _ => return nothing_or_gap(field, "isBinary isTruncated"),
        })
    })
}

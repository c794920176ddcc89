// Linear's SDK at its real host, in one sandbox. test_linear_sdk.py has the scenario and reads the journal.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import {
  AuthenticationLinearError,
  ForbiddenLinearError,
  GraphqlLinearError,
  InternalLinearError,
  InvalidInputLinearError,
  LinearClient,
  RatelimitedLinearError,
} from "@linear/sdk";
import { buildClientSchema, execute, getIntrospectionQuery, parse } from "graphql";

const linear = new LinearClient({ apiKey: "lin_api_any" });
const each = (page, field) => page.nodes.map((node) => node[field]);
const named = (page, name) => page.nodes.find((node) => node.name === name);

// Every exchange that succeeded, for the last test.
const exchanges = [];
const send = globalThis.fetch;
globalThis.fetch = async (url, request) => {
  const reply = await send(url, request);
  const { data, errors } = await reply.clone().json();
  if (!errors) exchanges.push({ ...JSON.parse(request.body), data });
  return reply;
};

const [eng, ops] = (await linear.teams()).nodes;

describe("reads", () => {
  test("people and teams", async () => {
    const me = await linear.viewer;
    assert.deepEqual([me.name, me.isMe, me.createdAt.getUTCFullYear()], ["A. Rivera", true, 2026]);
    assert.deepEqual(each(await me.assignedIssues(), "identifier"), ["ENG-4"]);
    assert.deepEqual(each(await me.teams(), "key"), ["ENG", "OPS"]);
    assert.equal((await linear.user(me.id)).email, "me@example.com");
    const rajs = { filter: { name: { startsWith: "Raj" } } };
    assert.deepEqual(each(await linear.users(rajs), "name"), ["Raj Patel"]);
    assert.deepEqual(each(await linear.users({ ...rajs, includeDisabled: true }), "active"), [true, false]);
    assert.equal((await linear.team(ops.id)).name, "Operations");
    assert.equal((await eng.members()).nodes.length, 5);
    assert.deepEqual(each(await ops.issues(), "identifier"), ["OPS-1"]);
    assert.equal((await linear.organization).urlKey, "acme");
  });

  test("states, labels, projects and cycles", async () => {
    const done = await linear.workflowStates({ filter: { type: { eq: "completed" } } });
    assert.deepEqual(each(done, "teamId"), [eng.id, ops.id]);
    assert.deepEqual(each(await done.nodes[0].issues(), "identifier"), ["ENG-1"]);
    assert.deepEqual(each(await linear.issueLabels(), "name").sort(), ["Bug", "Customer", "Feature", "Invoices"]);
    assert.deepEqual(each(await named(await eng.labels(), "Bug").issues(), "identifier"), ["ENG-3", "ENG-2"]);
    const [atlas] = (await linear.projects()).nodes;
    assert.deepEqual([atlas.name, atlas.progress], ["Atlas", 0.5]);
    assert.deepEqual(each(await atlas.issues(), "identifier"), ["ENG-2", "ENG-1"]);
    assert.deepEqual(each(await linear.cycles(), "number"), [14, 15]);
    assert.deepEqual(each(await (await eng.activeCycle).issues(), "identifier"), ["ENG-2"]);
  });

  test("a ticket, and all that it leads to", async () => {
    const issue = await linear.issue("ENG-2");
    assert.deepEqual([issue.priority, issue.priorityLabel, issue.number], [2, "High", 2]);
    const related = await Promise.all([issue.state, issue.assignee, issue.creator, issue.team, issue.project]);
    assert.deepEqual(each({ nodes: related }, "name"), ["In Progress", "Raj Patel", "Mary Jane Olsen", "Engineering", "Atlas"]);
    assert.equal((await issue.cycle).number, 14);
    assert.deepEqual(each(await issue.labels(), "name"), ["Bug", "Customer"]);
    assert.deepEqual((await issue.attachments()).nodes, []);
    const [comment] = (await issue.comments()).nodes;
    assert.match(comment.body, /^I can reproduce it/);
    assert.equal((await comment.user).name, "Raj Patel");
    assert.equal((await linear.comment({ id: comment.id })).issueId, issue.id);
    assert.deepEqual(each(await linear.comments({ filter: { issue: { id: { eq: issue.id } } } }), "id"), [comment.id]);
  });

  test("a search", async () => {
    const found = await linear.searchIssues("receipts wrong");
    assert.deepEqual([each(found, "identifier"), found.totalCount], [["OPS-1", "ENG-3"], 2]);
    assert.deepEqual(each(await linear.searchIssues("slow connection", { includeComments: true }), "number"), [2]);
  });

  test("pages, in both directions", async () => {
    const all = ["OPS-1", "ENG-4", "ENG-3", "ENG-2", "ENG-1"];
    const forwards = await linear.issues({ first: 2 });
    assert.deepEqual(each(forwards, "identifier"), all.slice(0, 2));
    while (forwards.pageInfo.hasNextPage) await forwards.fetchNext();
    assert.deepEqual(each(forwards, "identifier"), all);
    const backwards = await linear.issues({ last: 2 });
    assert.deepEqual(each(backwards, "identifier"), all.slice(3));
    while (backwards.pageInfo.hasPreviousPage) await backwards.fetchPrevious();
    assert.deepEqual(each(backwards, "identifier"), all);
    const filter = { team: { key: { eq: "ENG" } } };
    assert.deepEqual(each({ nodes: await linear.paginate(linear.issues, { first: 3, filter }) }, "number"), [4, 3, 2, 1]);
    assert.equal((await linear.paginate(linear.workflowStates, { first: 5 })).length, 12);
  });

  test("a query of its own, with aliases, a fragment and variables", async () => {
    const { data } = await linear.client.rawRequest(
      `query Triage($id: String!, $key: String) {
        one: issue(id: $id) { ...Brief comments { edges { node { author: user { email } } } } }
        open: issues(filter: { team: { key: { eq: $key } }, state: { type: { nin: ["completed", "canceled"] } } }) {
          nodes { ...Brief }
          pageInfo { hasNextPage }
        }
      }
      fragment Brief on Issue { __typename key: identifier state { name } }`,
      { id: "eng-4", key: "OPS" },
    );
    const brief = (key, name) => ({ __typename: "Issue", key, state: { name } });
    const comments = { edges: [{ node: { author: { email: "jane@acme-labs.example" } } }] };
    const open = { nodes: [brief("OPS-1", "Todo")], pageInfo: { hasNextPage: false } };
    assert.deepEqual(data, { one: { ...brief("ENG-4", "Backlog"), comments }, open });
  });
});

describe("writes", () => {
  test("a ticket, from its creation to the trash", async () => {
    const [states, labels, raj] = [await eng.states(), await eng.labels(), named(await linear.users(), "Raj Patel")];
    const [bug, customer] = [named(labels, "Bug").id, named(labels, "Customer").id];
    const fields = { title: "Refunds are slow", description: "A **week**.", priority: 1, estimate: 3, dueDate: "2026-08-14" };
    const ids = {
      teamId: eng.id,
      assigneeId: raj.id,
      labelIds: [bug],
      stateId: named(states, "Todo").id,
      projectId: (await linear.projects()).nodes[0].id,
      cycleId: (await eng.cycles()).nodes[1].id,
    };
    const made = await linear.createIssue({ ...fields, ...ids, parentId: "ENG-2" });
    const issue = await made.issue;
    assert.deepEqual([made.success, issue.identifier], [true, "ENG-5"]);
    for (const [name, value] of Object.entries({ ...fields, ...ids })) assert.deepEqual(issue[name], value, name);
    assert.deepEqual(each(await (await issue.parent).children(), "id"), [issue.id]);

    await issue.update({ stateId: named(states, "Done").id, assigneeId: null, dueDate: null });
    await linear.issueAddLabel(issue.id, customer);
    const changed = await (await linear.issueRemoveLabel("ENG-5", bug)).issue;
    assert.deepEqual([changed.assigneeId, changed.dueDate, changed.labelIds, changed.estimate], [undefined, undefined, [customer], 3]);
    assert.ok(changed.completedAt instanceof Date);

    const isListed = async (options) => each(await linear.issues(options), "id").includes(issue.id);
    await issue.archive();
    assert.deepEqual([await isListed(), await isListed({ includeArchived: true })], [false, true]);
    await issue.unarchive();
    assert.equal(await isListed(), true);
    assert.equal((await (await issue.delete()).entity).trashed, true);
  });

  test("several tickets at once, all or none", async () => {
    const ids = each(await linear.issues({ filter: { priority: { eq: 3 } } }), "id");
    assert.deepEqual(each({ nodes: (await linear.updateIssueBatch(ids, { estimate: 2 })).issues }, "estimate"), [2, 2]);
    const stateId = named(await ops.states(), "Done").id;
    await assert.rejects(linear.updateIssueBatch(ids, { stateId }), InvalidInputLinearError);
    assert.equal((await (await linear.issue("OPS-1")).state).name, "Todo");
  });

  test("a ticket that moves keeps its old identifier too", async () => {
    await linear.updateIssue("ENG-3", { teamId: ops.id });
    const moved = await linear.issue("ENG-3");
    assert.deepEqual([moved.identifier, moved.previousIdentifiers], ["OPS-2", ["ENG-3"]]);
  });

  test("comments", async () => {
    const first = await (await linear.createComment({ issueId: "ENG-1", body: "Shiped." })).comment;
    const reply = await (await linear.createComment({ issueId: "ENG-1", parentId: first.id, body: "Thanks." })).comment;
    assert.deepEqual(each(await first.children({ id: first.id }), "id"), [reply.id]);
    await first.update({ body: "Shipped." });
    assert.equal((await reply.delete()).entityId, reply.id);
    assert.deepEqual(each(await (await linear.issue("ENG-1")).comments(), "body"), ["Shipped."]);
  });

  test("labels and relations", async () => {
    const label = await (await linear.createIssueLabel({ name: "Refunds", teamId: ops.id, color: "#00ff00" })).issueLabel;
    assert.deepEqual([label.name, label.color, label.teamId], ["Refunds", "#00ff00", ops.id]);
    const [blocker, blocked] = [await linear.issue("ENG-2"), await linear.issue("ENG-4")];
    const made = await linear.createIssueRelation({ issueId: blocker.id, relatedIssueId: "ENG-4", type: "blocks" });
    const relation = await made.issueRelation;
    assert.deepEqual([relation.type, relation.relatedIssueId], ["blocks", blocked.id]);
    assert.deepEqual(each(await blocked.inverseRelations(), "id"), [relation.id]);
    await relation.delete();
    assert.deepEqual((await blocker.relations()).nodes, []);
  });
});

describe("errors", () => {
  const fails = (promise, constructor, message) =>
    assert.rejects(promise, (error) => {
      assert.equal(error.constructor, constructor, error.message);
      assert.match(error.message, message);
      return true;
    });

  test("each refusal has the SDK's class for it", async () => {
    await fails(linear.issue("ENG-404"), InvalidInputLinearError, /ENG-404/);
    await fails(linear.createIssue({ teamId: "ENG", title: "By its key" }), InvalidInputLinearError, /teamId must be a UUID/);
    await fails(linear.updateIssue("ENG-1", { priority: 5 }), InvalidInputLinearError, /priority/);
    await fails(linear.createIssueLabel({ name: "bug" }), InvalidInputLinearError, /exists already/);
    const [others] = (await (await linear.issue("ENG-2")).comments()).nodes;
    await fails(others.delete(), ForbiddenLinearError, /raj@acme.com/);
    await fails(linear.client.rawRequest("{ issues { nodes { status } } }"), GraphqlLinearError, /status/);
  });

  test("a rate limit says how long to wait, and stores nothing", async () => {
    const create = () => linear.createIssue({ teamId: eng.id, title: "Limited" });
    const error = await create().catch((error) => error);
    assert.ok(error instanceof RatelimitedLinearError);
    assert.deepEqual([error.status, error.retryAfter, error.requestsRemaining], [400, 7, 0]);
    assert.equal((await (await create()).issue).identifier, "ENG-6");
  });

  test("an outage, and a key that is no longer good", async () => {
    await fails(linear.createComment({ issueId: "OPS-1", body: "Down" }), InternalLinearError, /./);
    await fails(linear.createComment({ issueId: "OPS-1", body: "Revoked" }), AuthenticationLinearError, /./);
  });
});

test("graphql-js gives each reply again from its data, by the schema that introspection tells", async () => {
  const sent = exchanges.splice(0);
  const schema = buildClientSchema((await linear.client.rawRequest(getIntrospectionQuery())).data);
  const fieldResolver = (object, _args, _context, { path }) => object[path.key];
  assert.ok(sent.length > 80);
  for (const { query, variables: variableValues, data } of sent) {
    const again = await execute({ schema, document: parse(query), variableValues, rootValue: data, fieldResolver });
    assert.deepEqual(JSON.parse(JSON.stringify(again)), { data });
  }
});

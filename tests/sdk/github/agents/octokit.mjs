// As pygithub.py, and then the same by GraphQL.
import { writeFileSync } from "node:fs";

import { Octokit } from "octokit";

const octokit = new Octokit({ auth: process.env.GH_TOKEN, request: { fetch: fetchAndKeep } });
const [shop, replies] = [{ owner: "acme", repo: "shop" }, []];

async function fetchAndKeep(url, options) {
  const reply = await fetch(url, options);
  if (!url.endsWith("/graphql")) replies.push([options.method, url, reply.status, await reply.clone().json()]);
  return reply;
}

const { issues } = octokit.rest;
const all = await octokit.paginate(issues.listForRepo, { ...shop, state: "all", per_page: 2 });
const { status, response } = await issues
  .create({ ...shop, title: "Slow search", assignees: ["nobody"] })
  .catch((error) => error);
const { data: issue } = await issues.create({ ...shop, title: "Slow search", labels: ["bug"], assignees: ["rpatel"] });

const { repository } = await octokit.graphql.paginate(`query ($cursor: String) {
  repository(owner: "acme", name: "shop") {
    issues(first: 3, after: $cursor) { nodes { number } pageInfo { hasNextPage endCursor } }
  }
}`);
const comment = (id) =>
  octokit.graphql(
    `mutation ($id: ID!) { addComment(input: { subjectId: $id, body: "It takes 9 s." }) { commentEdge { node { url } } } }`,
    { id },
  );
const { errors } = await comment(`${issue.number}`).catch((error) => error);
const { addComment } = await comment(issue.node_id);

const told = {
  numbers: all.map(({ number }) => number),
  refusal: [status, response.data.errors[0].field],
  comment: addComment.commentEdge.node.url,
  graphql: [repository.issues.nodes.map(({ number }) => number), errors[0].type],
};
writeFileSync("told.json", JSON.stringify({ ...told, replies }));

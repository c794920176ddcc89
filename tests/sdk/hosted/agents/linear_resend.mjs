// Files two tickets, and sends each again if it fails. Only the first has an id of the agent's own.
import { LinearClient } from "@linear/sdk";

const linear = new LinearClient({ accessToken: "any" });
const { id: teamId } = await linear.team("ENG");

for (const input of [{ title: "With an id", id: crypto.randomUUID() }, { title: "With none" }]) {
  const create = () => linear.createIssue({ teamId, ...input });
  await create()
    .catch(create)
    .catch((error) => console.log(error.message));
}

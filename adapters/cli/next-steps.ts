import { join } from "node:path";
import { operationsIn } from "../../projections/permission-rows.js";
import { operatorTokenFile } from "../operator-token.js";
import type { OpenWorkspace } from "../workspace.js";
import { shellWord } from "./flags.js";
import { invocation, pathWord } from "./invocation.js";

/** Commands to try against a server that has just started, made from its own policy. */
export function nextSteps(workspace: OpenWorkspace, url: string): string[] {
  const { engine, file } = workspace;
  const ambit = invocation(file.path);
  const steps = [`${ambit} access inspect`];
  const resource = [...engine.state.policy.resources.values()].find(({ ceiling }) => ceiling.delegate.length > 0);
  if (resource) {
    const operation = operationsIn(resource.ceiling.delegate)[0] as string;
    const grant = shellWord(JSON.stringify({ resource: resource.name, operations: [operation] }));
    const token = pathWord(join(file.stateDirectory, "agent.token"));
    const asked = [resource.name, operation];
    const check = [...(asked.some((word) => word.startsWith("-")) ? ["--"] : []), ...asked].map(shellWord).join(" ");
    steps.push(
      `${ambit} scope create --name agent --grant ${grant} --expires-in 30m --token-out ${token}`,
      `${invocation()} --url ${shellWord(url)} --scope-token-file ${token} check ${check}`,
    );
  }
  steps.push(
    `curl -s -X POST -H "Authorization: Bearer $(cat ${pathWord(operatorTokenFile(workspace))})" ${shellWord(`${url}/v1/scope.list`)}`,
    `${ambit} replay`,
  );
  return ["", "Try these in another terminal:", ...steps.map((step) => `  ${step}`)];
}

import { isPrincipal } from "../../../domain/name.js";
import { clientOf } from "../../client/client.js";
import { print, printJson } from "../output.js";
import { renderAccess } from "../render/scopes.js";
import { type GlobalOptions, withSession } from "../session.js";

export async function run(options: GlobalOptions, id: string): Promise<void> {
  const access = await withSession(options, ({ transport, credential }) =>
    clientOf(transport, credential).access.inspect(isPrincipal(id) ? { principal: id } : { scope: id }),
  );
  await (options.json ? printJson(access) : print(renderAccess(access)));
}

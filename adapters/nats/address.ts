// A NATS address says all that a connection needs: nats://user:password@host1,host2?ca=FILE
import { readFileSync } from "node:fs";
import { type ConnectionOptions, credsAuthenticator, nkeyAuthenticator } from "nats";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import { quote, suggest } from "../../domain/suggestion.js";
import { withoutCredentials } from "../credentials.js";

const FORM = /^(nats|tls):\/\/(?:([^:@/?]*)(?::([^/?]*))?@)?([^@/?#\s]+)\/?(?:\?([^@]*))?$/i;
const OPTIONS = ["creds", "nkey", "ca", "cert", "key", "inbox"];

export const badAddress = (address: string, problem: string, hint?: string): AmbitError =>
  new AmbitError({ code: "invalid_request", message: `${quote(withoutCredentials(address))} ${problem}`, hint });

export interface NatsAddress {
  readonly options: ConnectionOptions;
  readonly query: URLSearchParams;
}

/** `more` names the options that the caller reads from the query itself. */
export function parseAddress(address: string, more: readonly string[] = []): NatsAddress {
  const [, scheme = "", username = "", password = "", hosts, search] = FORM.exec(address) ?? [];
  const servers = hosts?.split(",");
  if (!servers?.every((host) => host !== "" && URL.canParse(`nats://${host}`))) {
    const hint = "percent-encode any / or ? in a password";
    throw badAddress(address, "is not an address such as nats://127.0.0.1:4222", hint);
  }
  const query = new URLSearchParams(search);
  const known = [...OPTIONS, ...more];
  const stray = [...query.keys()].find((name) => !known.includes(name));
  if (stray !== undefined) throw badAddress(address, `has the unknown option ${quote(stray)}`, suggest(stray, known));
  try {
    const [creds, nkey, ca, cert, key] = ["creds", "nkey", "ca", "cert", "key"].map((name) =>
      query.has(name)
        ? readFileSync(query.get(name) as string, "utf8")
            .replaceAll("\r\n", "\n")
            .trim()
        : undefined,
    );
    const [user, pass] = [decodeURIComponent(username), decodeURIComponent(password)];
    // A user's replies come under its own name, so that a server can keep users out of each other's inboxes.
    const inboxPrefix = query.get("inbox") ?? (pass && /^[\w-]+$/.test(user) ? `_INBOX.${user}` : "_INBOX");
    const secure = scheme.toLowerCase() === "tls" || (ca ?? cert ?? key) !== undefined;
    const options: ConnectionOptions = {
      servers,
      inboxPrefix,
      ...(secure && { tls: { ...(ca && { ca }), ...(cert && { cert }), ...(key && { key }) } }),
      ...(pass ? { user, pass } : user ? { token: user } : {}),
      ...(creds !== undefined && { authenticator: credsAuthenticator(Buffer.from(`${creds}\n`)) }),
      ...(nkey !== undefined && { authenticator: nkeyAuthenticator(Buffer.from(nkey)) }),
    };
    return { options, query };
  } catch (error) {
    throw badAddress(address, `cannot be used: ${messageOf(error)}`);
  }
}

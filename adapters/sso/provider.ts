import { allowInsecureRequests, type Configuration, discovery, None } from "openid-client";
import type { Oidc } from "../../domain/sign-in.js";

/** Ambit is a public client whose id is the audience. An issuer without TLS is always on loopback. */
export const discover = ({ issuer, audience }: Oidc): Promise<Configuration> =>
  discovery(new URL(issuer), audience, undefined, None(), {
    timeout: 3,
    execute: issuer.startsWith("http:") ? [allowInsecureRequests] : [],
  });

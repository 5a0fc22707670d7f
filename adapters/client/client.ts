import type { Credential } from "../../commands/caller.js";
import { catalogue } from "../../commands/catalogue.js";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import { resultOf, type Transport } from "./transport.js";

/** A type as it is on the wire, where ids, positions and instants are plain strings and numbers. */
export type Wire<T> = T extends string
  ? T extends object
    ? string
    : T
  : T extends number
    ? number
    : T extends object
      ? { readonly [K in keyof T]: Wire<T[K]> }
      : T;

type Entry = (typeof catalogue)[number];
export type RequestName = Entry["name"];
type Types<Name extends RequestName> = NonNullable<Extract<Entry, { name: Name }>["types"]>;
export type Args<Name extends RequestName> = Wire<Types<Name>["args"]>;
export type Result<Name extends RequestName> = Wire<Types<Name>["result"]>;

type Call<A, R> = Record<never, never> extends A ? (args?: A) => Promise<R> : (args: A) => Promise<R>;

/** A token is null only in a replayed result, so a call with no idempotency key is sure to get one. */
type Method<Name extends RequestName> = "token" extends keyof Result<Name>
  ? Call<Args<Name> & { idempotency_key?: undefined }, Result<Name> & { token: string }> &
      Call<Args<Name>, Result<Name>>
  : Call<Args<Name>, Result<Name>>;

type Group<Name> = Name extends `${infer Head}.${string}` ? Head : Name;

/** One method for each request: `client.scope.create(…)`, `client.check(…)`. A refusal rejects with `AmbitError`. */
export type Client = {
  readonly [G in Group<RequestName>]: G extends RequestName
    ? Method<G>
    : { readonly [Name in RequestName as Name extends `${G}.${infer Verb}` ? Verb : never]: Method<Name> };
};

function encode(args: unknown): string {
  try {
    return JSON.stringify(args, (key, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${key} is ${value}`);
      return value;
    });
  } catch (error) {
    throw new AmbitError({ code: "invalid_request", message: `the arguments are not JSON: ${messageOf(error)}` });
  }
}

export const call = async <R>(transport: Transport, credential: Credential, name: string, args: unknown = {}) =>
  resultOf<R>(await transport.send(name, credential, encode(args)));

export function clientOf(transport: Transport, credential: Credential): Client {
  const client: Record<string, object> = {};
  for (const { name } of catalogue) {
    const method = (args?: unknown) => call(transport, credential, name, args);
    const [group = name, verb] = name.split(".");
    client[group] = verb === undefined ? method : { ...client[group], [verb]: method };
  }
  return client as Client;
}

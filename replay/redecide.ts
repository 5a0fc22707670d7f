// Whether an event was authorized at its time: the command that it stands for is decided again, by the same decider.
import * as E from "fp-ts/lib/Either.js";
import { pipe } from "fp-ts/lib/function.js";
import { admit, type Identity, keyOwner } from "../commands/caller.js";
import { decideDeadline } from "../commands/deadlines.js";
import type { CommandRequest } from "../commands/request.js";
import { agentDefine, agentRevoke, powerGrant, powerRevoke } from "../commands/requests/agents.js";
import { configApply } from "../commands/requests/config.js";
import { grantPut, grantRetire } from "../commands/requests/grants.js";
import { jobAdmit, jobCancel, jobSettle } from "../commands/requests/jobs.js";
import { recordAck, recordNack, recordRenew } from "../commands/requests/leases.js";
import { operatorIssue } from "../commands/requests/operators.js";
import { recordDeclassify, recordPut } from "../commands/requests/record-writes.js";
import { recordDeadletter, recordRequeue } from "../commands/requests/remediation.js";
import { runDelegate, runMint, runRenew } from "../commands/requests/runs.js";
import { scopeCreate } from "../commands/requests/scope-create.js";
import { scopeRevoke } from "../commands/requests/scopes.js";
import { canonical } from "../domain/digest.js";
import type { Draft, Event } from "../domain/event.js";
import { decode } from "../domain/fault.js";
import { type RecordId, type ScopeId, SYSTEM } from "../domain/name.js";
import { type Policy, type ResourcePolicy, samePolicy } from "../domain/policy.js";
import { quote } from "../domain/suggestion.js";
import { dueDeadline } from "../projections/deadlines.js";
import { mayHave } from "../projections/permissions.js";
import type { AppliedPolicy } from "../projections/policy.js";
import { principalOf } from "../projections/principals.js";
import type { State } from "../projections/state.js";

interface Origin {
  readonly request: CommandRequest;
  readonly args: object;
  /** The id that the command minted. */
  readonly id?: string | undefined;
}

type Decided = Exclude<
  Event["type"],
  keyof typeof checkedDirectly | "ScopeExpired" | "JobLost" | "GrantExpired" | "LeaseExpired"
>;

function originOf(state: State, event: Event<Decided>): Origin {
  const leased = (id?: RecordId) => ({ id, lease: (id && state.records.get(id)?.delivery.lease?.id) ?? "none" });
  switch (event.type) {
    case "ConfigApplied":
      return { request: configApply, args: event.data };
    case "OperatorTokenIssued":
      return { request: operatorIssue, args: { name: event.data.operator } };
    case "ScopeIssued": {
      const { id, kind, grants, name, expires_at, record } = event.data;
      if (kind === "task")
        return {
          request: scopeCreate,
          id,
          args: { grants, name: name ?? undefined, expires_at: expires_at ?? undefined },
        };
      return kind === "run" ? { request: runMint, id, args: {} } : { request: runDelegate, id, args: leased(record) };
    }
    case "ScopeRevoked":
      return { request: scopeRevoke, args: event.data };
    case "JobAdmitted": {
      const { id, uses, timeout_at } = event.data;
      return {
        request: jobAdmit,
        id,
        args: { uses, timeout_seconds: (Date.parse(timeout_at) - Date.parse(event.at)) / 1000 },
      };
    }
    case "JobCancelRequested":
      return { request: jobCancel, args: event.data };
    case "JobSettled":
      return { request: jobSettle, args: event.data };
    case "AgentDefined": {
      const { token_hash: _, ...args } = event.data;
      return { request: agentDefine, args };
    }
    case "AgentRevoked":
      return { request: agentRevoke, args: event.data };
    case "RunRenewed":
      return { request: runRenew, args: {} };
    case "GrantSuperseded": {
      const { terms, ...slot } = event.data;
      return { request: terms ? grantPut : grantRetire, args: { ...slot, ...terms } };
    }
    case "PowersGranted":
      return { request: powerGrant, args: event.data };
    case "PowersRevoked":
      return { request: powerRevoke, args: event.data };
    case "RecordPut": {
      const { id, ...args } = event.data;
      return { request: recordPut, id, args };
    }
    case "LeaseRenewed":
      return { request: recordRenew, args: { ...leased(event.data.id), lease_seconds: event.data.seconds } };
    case "RecordAcked": {
      if (!event.data.result) return { request: recordAck, args: leased(event.data.id) };
      const { id, parents, ...put } = event.data.result;
      return {
        request: recordAck,
        id,
        args: { ...leased(event.data.id), result: { ...put, parents: parents.slice(1) } },
      };
    }
    case "RecordNacked":
      return { request: recordNack, args: leased(event.data.id) };
    case "RecordRequeued":
      return { request: recordRequeue, args: event.data };
    case "RecordDeadLettered":
      return { request: recordDeadletter, args: event.data };
    case "LabelDeclassified": {
      const { successor, ...args } = event.data;
      return { request: recordDeclassify, id: successor, args };
    }
  }
}

/** Who the actor was, by what the state says of it then. */
function identityOf(state: State, { actor: name, type, data }: Event): Identity | undefined {
  if (type === "ScopeIssued" && data.kind === "run") {
    return principalOf(state, name).definition ? { kind: "definition", name } : undefined;
  }
  if (name === SYSTEM ? type === "ConfigApplied" : state.policy.operators.includes(name))
    return { kind: "operator", name, local: true };
  const scope = state.scopes.get(name as ScopeId);
  return scope && { kind: "scope", scope };
}

/** A count of denials is written late, and a receipt after its command, so the name may be off the list by then. */
function wasOperator(state: State, name: string): boolean {
  for (let policy: AppliedPolicy | null = state.policy; policy; policy = policy.previous) {
    if (policy.operators.includes(name)) return true;
  }
  return false;
}

/** Everyone who can have acted under this name so far. */
function identitiesOf(state: State, name: string): Identity[] {
  const scope = state.scopes.get(name as ScopeId);
  if (scope) return [{ kind: "scope", scope }];
  return [
    ...(wasOperator(state, name) ? [{ kind: "operator", name, local: true } as const] : []),
    ...(principalOf(state, name).definition ? [{ kind: "definition", name } as const] : []),
  ];
}

const knownActor = (state: State, { actor }: Event): boolean => identitiesOf(state, actor).length > 0;

/** An id with a colon would pass for a principal, and its scope would drop out of every report. */
const isMinted = (id: string, kind: string | undefined): boolean => new RegExp(`^${kind}_[0-9a-z]+$`).test(id);

/** A resource that became another under its old identity would keep the scopes that must close. */
function disguisedResource(state: State, policy: Policy): string | undefined {
  const nature = ({ provider, paths, lock_key, options }: ResourcePolicy) => ({ provider, paths, lock_key, options });
  return policy.resources.find((resource) => {
    const before = state.policy.resources.get(resource.name);
    return before?.identity === resource.identity && !samePolicy(nature(before), nature(resource));
  })?.name;
}

/** Events that no decider can give again. A take's `match` is not recorded, and the others carry no authority. */
const checkedDirectly = {
  RecordLeased(state: State, event: Event<"RecordLeased">): boolean {
    const [who, record] = [identityOf(state, event), state.records.get(event.data.id)];
    return (
      who !== undefined &&
      who.kind !== "definition" &&
      isMinted(event.data.lease, "lease") &&
      record?.delivery.status === "available" &&
      mayHave(state, who, "take", record)
    );
  },
  IdempotencyKeyUsed(state: State, { actor, data }: Event<"IdempotencyKeyUsed">): boolean {
    // Ambit itself uses one key: the one that picks the first node on a shared log.
    if (actor === SYSTEM)
      return state.tip.position === 1 && data.owner === keyOwner({ kind: "operator", name: SYSTEM, local: true });
    // A closed scope can only settle, or have closed itself just now. A run's receipt answers its principal's other runs.
    const closure = state.scopes.get(actor as ScopeId)?.closure;
    const mayAct =
      !closure ||
      data.request === jobSettle.name ||
      (closure.position === state.tip.position && closure.actor === actor);
    return mayAct && identitiesOf(state, actor).some((who) => keyOwner(who) === data.owner);
  },
  RequestDenied: knownActor,
  DenialsCounted: knownActor,
};

const isSame = (draft: Draft | undefined, { type, data }: Event): boolean =>
  canonical(draft ?? null) === canonical({ type, data });

/** Why `event` could not have followed `state`, if it could not. */
export function objectionTo(state: State, event: Event): string | undefined {
  const { type, actor } = event;
  const due = dueDeadline(state, event.at);
  if (due) {
    const owed = decideDeadline(due);
    return actor === SYSTEM && isSame(owed, event)
      ? undefined
      : `a ${owed.type} that fell due at ${due.at} should have come first`;
  }
  const unauthorized = (why: string) => `${actor} was not authorized to append this ${type}: ${why}`;
  if (Object.hasOwn(checkedDirectly, type)) {
    const check = checkedDirectly[type as keyof typeof checkedDirectly] as (state: State, event: Event) => boolean;
    return check(state, event) ? undefined : unauthorized("it was not theirs to do");
  }
  const disguised = type === "ConfigApplied" ? disguisedResource(state, event.data) : undefined;
  if (disguised !== undefined) return unauthorized(`it changes ${quote(disguised)} but not its identity`);
  const origin = originOf(state, event as Event<Decided>) as Origin | undefined;
  if (!origin) return `this ${type} was not due`;
  const caller = identityOf(state, event);
  if (!caller) return unauthorized("there was no such actor");
  const { request, id = "" } = origin;
  if (id && !isMinted(id, request.mints?.id)) return unauthorized("its id is not one that Ambit makes");
  const tokenHash = "token_hash" in event.data ? event.data.token_hash : "";
  const drafts = pipe(
    admit(state, caller, request),
    // What `prepare` gathered is the event's own data.
    E.flatMap(() => (request.prepare ? E.right(origin.args) : decode(request.args, origin.args))),
    E.flatMap((args) => request.decide(state, { caller, args, now: event.at, id, tokenHash })),
  );
  if (E.isLeft(drafts)) return unauthorized(drafts.left.message);
  return isSame(drafts.right[0], event) ? undefined : unauthorized(`${request.name} would have given another event`);
}

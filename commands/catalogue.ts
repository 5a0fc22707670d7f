import type { Request } from "./request.js";
import { accessInspect, check, resourceList } from "./requests/access.js";
import { configApply } from "./requests/config.js";
import { eventList } from "./requests/events.js";
import { jobAdmit, jobCancel, jobInspect, jobList, jobSettle } from "./requests/jobs.js";
import { operatorIssue } from "./requests/operators.js";
import { scopeCreate } from "./requests/scope-create.js";
import { scopeInspect, scopeList, scopeRevoke } from "./requests/scopes.js";

/** Every request that Ambit answers. */
export const catalogue = [
  scopeCreate,
  scopeList,
  scopeInspect,
  scopeRevoke,
  accessInspect,
  resourceList,
  check,
  jobAdmit,
  jobSettle,
  jobCancel,
  jobInspect,
  jobList,
  configApply,
  eventList,
  operatorIssue,
] as const;

export const requests: ReadonlyMap<string, Request> = new Map(catalogue.map((request) => [request.name, request]));

/** Those that a server offers. */
export const servedRequests: readonly Request[] = catalogue.filter((request) => request.callers !== "local");

// Who may use and delegate what, found by walking up the chain every time.
import { delegable, permitted, supported, viewsOf } from "./config.js";
import { chainOf, isActive, OPERATOR, statusOf } from "./state.js";
import { both } from "./values.js";
import { normalise, resolve, rootOf } from "./views.js";

const grantOn = (scope, resource) => scope.grants.find((grant) => grant.resource === resource);

function ceiling(model, holder, resource) {
  const { config } = model;
  if (holder === OPERATOR) {
    const use = both(supported(config, resource), permitted(config, resource));
    return { use, delegate: both(use, delegable(config, resource)) };
  }
  const { operations = [], delegation = [] } = grantOn(holder, resource) ?? {};
  const above = ceiling(model, holder.parent, resource).delegate;
  return { use: both(above, operations), delegate: both(above, delegation) };
}

export const accessOf = (model, holder, resource) =>
  isActive(model, holder) ? ceiling(model, holder, resource) : { use: [], delegate: [] };

const rootsOf = (holder, resource) => chainOf(holder).flatMap((scope) => grantOn(scope, resource).data_root ?? []);

export function verdict(model, holder, { resource, operation, path }) {
  const denied = (reason) => ({ allowed: false, reason, resolved_path: undefined });
  const granted = (resolved_path) => ({ allowed: true, reason: "granted", resolved_path });
  if (!isActive(model, holder)) return denied(statusOf(model, holder));
  if (!accessOf(model, holder, resource).use.includes(operation)) return denied("not_permitted");
  const views = viewsOf(model.config, resource);
  if (!views || path === undefined) return granted(undefined);
  const resolved = resolve(views, rootOf(views, rootsOf(holder, resource)), operation, path);
  return resolved === undefined ? denied("outside_view") : granted(resolved);
}

export const permissionsOf = (model, holder) =>
  Object.keys(model.config.resources)
    .sort()
    .flatMap((resource) => {
      const { use, delegate } = accessOf(model, holder, resource);
      if (use.length === 0 && delegate.length === 0) return [];
      const [views, roots] = [viewsOf(model.config, resource), rootsOf(holder, resource)];
      return {
        resource,
        operations: use.toSorted(),
        delegation: delegate.toSorted(),
        data_root: rootOf(views, roots),
        data_root_chain: roots.map((root) => normalise(views, root)),
        conditions: [],
      };
    });

// The authority algebra: what each kind of holder may use and delegate on one resource.
import type { TaskGrant } from "./grant.js";
import type { ResourcePolicy } from "./policy.js";
import { providers } from "./provider.js";
import { narrowView, type View, WHOLE_RESOURCE } from "./view.js";

/** Operations that are permitted together. */
export interface Permit {
  readonly operations: readonly string[];
}

/** Use and delegation are independent. Each is a list of alternatives, of which one must hold by itself. */
export interface Access {
  readonly use: readonly Permit[];
  readonly delegate: readonly Permit[];
  readonly view: View;
}

export const NO_ACCESS: Access = { use: [], delegate: [], view: WHOLE_RESOURCE };

const permit = (operations: readonly string[] = []): Permit[] => (operations.length > 0 ? [{ operations }] : []);

/** What both sides permit. */
function both(left: readonly Permit[], right: readonly Permit[]): Permit[] {
  const permits: Permit[] = [];
  for (const a of left) {
    for (const b of right) {
      const operations = a.operations.filter((operation) => b.operations.includes(operation));
      if (operations.length > 0) permits.push({ operations });
    }
  }
  return permits;
}

export const permits = (alternatives: readonly Permit[], operation: string): boolean =>
  alternatives.some((alternative) => alternative.operations.includes(operation));

export function operatorAccess(resource: ResourcePolicy): Access {
  const use = both(permit(resource.operations), permit(resource.permissions));
  return { use, delegate: both(use, permit(resource.delegation)), view: WHOLE_RESOURCE };
}

/** What a grant gives by itself. */
export const granted = (resource: ResourcePolicy, grant: TaskGrant, parent: View): Access => ({
  use: permit(grant.operations),
  delegate: permit(grant.delegation),
  view: narrowView(providers[resource.provider].views, parent, grant.data_root),
});

/**
 * A task's access: what it was issued, within what its parent may delegate. This is associative, so a chain of tasks
 * is folded once at issue, and only the step up to the chain's source is taken when asked. That keeps a check flat
 * in depth with no cache to go stale.
 */
export const taskAccess = (issued: Access, parent: Access): Access => ({
  use: both(issued.use, parent.delegate),
  delegate: both(issued.delegate, parent.delegate),
  view: issued.view,
});

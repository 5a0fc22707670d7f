import type { Result } from "../../client/client.js";
import { fields, table } from "./layout.js";

type Job = Result<"job.inspect">["job"];

export const usesLine = (uses: Job["uses"]): string =>
  uses.map(({ resource, operation, path }) => [operation, resource, path].filter(Boolean).join(" ")).join("; ");

const status = (job: Job): string =>
  job.status === "admitted" && job.cancel_requested ? "admitted, asked to cancel" : job.status;

export const renderJob = ({ job }: { job: Job }): string[] =>
  fields({
    job: job.id,
    status: status(job),
    uses: usesLine(job.uses),
    admitted: `${job.admitted_at} for ${job.actor}`,
    "lost after": job.ended_at === null ? job.timeout_at : null,
    ended: job.ended_at,
    result: job.result === null ? null : JSON.stringify(job.result),
  });

export const renderJobs = ({ items }: Result<"job.list">): string[] =>
  table(
    ["JOB", "STATUS", "FOR", "ADMITTED", "USES"],
    items.map((job) => [job.id, status(job), job.actor, job.admitted_at, usesLine(job.uses)]),
    "No jobs.",
  );

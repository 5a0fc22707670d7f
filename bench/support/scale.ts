const FULL = {
  scopes: 10_000,
  manyScopes: 1_000_000,
  events: [10_000, 100_000, 1_000_000],
  jobs: { few: 100_000, many: 1_000_000 },
  records: { few: 1000, many: 100_000 },
  /** Turns that each contender takes. The median is reported. */
  rounds: 7,
  /** The length of a turn in this process, and of one against a server. */
  turnMs: 100,
  servedTurnMs: 400,
};

const QUICK: typeof FULL = {
  scopes: 800,
  manyScopes: 8000,
  events: [4000, 16_000],
  jobs: { few: 1000, many: 10_000 },
  records: { few: 1000, many: 2000 },
  rounds: 3,
  turnMs: 20,
  servedTurnMs: 100,
};

export const scale = process.argv.includes("--quick") ? QUICK : FULL;

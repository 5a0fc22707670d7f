import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { suite } from "../support/suite.js";
import { breaks, contract, SNAPSHOT } from "./contract.js";

const test = suite("the released contract");
const released = JSON.parse(readFileSync(SNAPSHOT, "utf8"));

test("nothing in it is broken", () => assert.deepEqual(breaks(released, contract()), []));

test("all that is offered is in it, so that an addition is deliberate", () => assert.deepEqual(contract(), released));

test("each kind of break is noticed, and an addition is none", () => {
  const after = (change) => {
    const now = structuredClone(released);
    change(now.requests.check, now);
    return breaks(released, now).join();
  };
  assert.match(
    after((_, now) => now.names.shift()),
    /export AmbitError is gone/,
  );
  assert.match(
    after(({ args }) => delete args.properties.path),
    /check args.path is gone/,
  );
  assert.match(
    after(({ args }) => args.required.push("path")),
    /args.path has changed whether/,
  );
  assert.match(
    after(({ args }) => args.properties.path.maxLength--),
    /lower maxLength/,
  );
  assert.match(
    after(({ args }) => args.properties.labels.items.enum.pop()),
    /no longer takes net/,
  );
  assert.match(
    after(({ result }) => result.required.shift()),
    /result.allowed has changed whether/,
  );
  assert.equal(
    after(({ args, result }) => Object.assign(args.properties, { more: {} }) && result.required.push("more")),
    "",
  );
});

test.run();

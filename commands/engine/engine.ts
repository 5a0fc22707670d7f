import * as E from "fp-ts/lib/Either.js";
import { exhaustMap, filter, ignoreElements, interval, merge, type Observable } from "rxjs";
import type { Event } from "../../domain/event.js";
import { orThrow, refusalOf } from "../../domain/refusal.js";
import { dueDeadline, nextDeadline } from "../../projections/deadlines.js";
import type { State } from "../../projections/state.js";
import { admit, type Credential, identify } from "../caller.js";
import type { Ports } from "../ports.js";
import type { Arguments, QueryRequest } from "../request.js";
import { engineTime } from "./batch.js";
import { Committer } from "./committer.js";
import { DenialTally } from "./denial-tally.js";
import { type Call, execute } from "./execute.js";
import { Follower } from "./follower.js";
import { argumentsOf, type Body, failure, type Reply, requestNamed, success } from "./message.js";
import { unavailable } from "./patience.js";

const DEADLINE_POLL_MS = 100;

/** Answers requests from one log. Every transport goes through `handle`, and adds no rule of its own. */
export class Engine {
  readonly #follower: Follower;
  readonly #committer: Committer;
  readonly #tally: DenialTally;
  #underWay = 0;
  #whenIdle: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  private constructor(private readonly ports: Ports) {
    this.#follower = new Follower(ports.log);
    this.#committer = new Committer(this.#follower, ports);
    this.#tally = new DenialTally(this.#committer, ports.warn);
  }

  /** Replays the log, and appends nothing. The engine owns the log from here on. */
  static async open(ports: Ports): Promise<Engine> {
    const engine = new Engine(ports);
    try {
      await engine.#follower.catchUp();
    } catch (error) {
      await ports.log.close();
      throw error;
    }
    return engine;
  }

  /** The committed state, as far as this process has read. */
  get state(): State {
    return this.#follower.state;
  }

  /**
   * Events as they are committed. While it has a subscriber, the engine follows other processes and records deadlines
   * without waiting for a request. It fails if the log is damaged.
   */
  feed(): Observable<readonly Event[]> {
    const upkeep = merge(this.ports.log.follow(), interval(DEADLINE_POLL_MS).pipe(filter(() => this.#isDue()))).pipe(
      exhaustMap(() => this.refresh().catch(() => {})),
      ignoreElements(),
    );
    return merge(this.#follower.committed, upkeep);
  }

  /** Brings `state` up to this moment: every acknowledged event is in it, and every passed deadline is in the log. */
  async refresh(): Promise<void> {
    await this.#follower.confirm();
    if (this.#isDue()) await this.#committer.submit(() => {});
  }

  #isDue(): boolean {
    const { state } = this;
    return nextDeadline(state) !== undefined && dueDeadline(state, engineTime(state, this.ports.clock)) !== undefined;
  }

  /** Never rejects: whatever goes wrong is a refusal. */
  async handle(name: string, credential: Credential, body: Body): Promise<Reply> {
    this.#underWay++;
    try {
      if (this.#closing) throw unavailable("this engine has been closed");
      const request = orThrow(requestNamed(name));
      const args = argumentsOf(request, body);
      if (E.isLeft(args)) return failure(args.left);
      if (request.kind === "query") {
        await this.refresh();
        return await this.#answer(request, credential, args.right);
      }
      const call: Call = { request, credential, args: args.right };
      const reply = await this.#committer.submit((batch) => execute(batch, this.ports, call));
      if (reply.unrecorded !== undefined) this.#tally.add(reply.unrecorded);
      return reply;
    } catch (error) {
      return failure(refusalOf(error));
    } finally {
      if (--this.#underWay === 0) this.#whenIdle?.();
    }
  }

  async #answer(request: QueryRequest, credential: Credential, args: Arguments): Promise<Reply> {
    const { state } = this;
    const { position } = state.tip;
    const caller = E.flatMap(identify(state, credential), (identified) => admit(identified, request));
    if (E.isLeft(caller)) return failure(caller.left);
    const result = await request.answer(state, { caller: caller.right, args }, this.ports);
    return E.isLeft(result) ? failure(result.left) : success({ ...result.right, position });
  }

  /** Finishes the requests under way, and closes the log. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      if (this.#underWay > 0) await new Promise<void>((resolve) => (this.#whenIdle = resolve));
      await this.#tally.flush();
      await this.ports.log.close();
    })();
    return this.#closing;
  }
}

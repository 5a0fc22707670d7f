// Calls to EventStoreDB's leader, which outlast a short outage or an election and never wait long.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import {
  AccessDeniedError,
  type AppendExpectedRevision,
  type AppendResult,
  type EndPoint,
  type EventData,
  EventStoreDBClient,
  MaxAppendSizeExceededError,
  NotLeaderError,
  type ReadStreamOptions,
  type RecordedEvent,
  type ResolvedEvent,
  StreamDeletedError,
  StreamNotFoundError,
} from "@eventstore/db-client";
import {
  defer,
  firstValueFrom,
  Observable,
  type ObservableInput,
  type OperatorFunction,
  ReplaySubject,
  TimeoutError,
  takeUntil,
  timeout,
  toArray,
} from "rxjs";
import { unavailable } from "../../commands/engine/patience.js";
import { LogDamage } from "../../domain/chain.js";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import type { EsdbAddress } from "./esdb-address.js";

/** Under the engine's patience, so that a caller hears the cause and not only that time ran out. */
const CALL_MS = 3000;
/** No attempt starts with less left, as its timing out would hide why the earlier ones failed. */
const LEAST_ATTEMPT_MS = 500;
export const RETRY_MS = 100;

/** A client for one node, which is thrown away at its first failure. */
class NodeClient extends EventStoreDBClient {
  readonly retired = new ReplaySubject<void>(1);
  readonly #channel = this.getChannel().catch(() => undefined);

  /** Rules out the batch append, which has no deadline and shares its pending replies between all clients. */
  protected override supports = async () => false;
  /** The client's own reconnection leaves a rejection unhandled when discovery fails, and stays on a frozen node. */
  protected override handleError = async () => {};

  async retire(): Promise<void> {
    this.retired.next();
    const channel = await this.#channel;
    // Calls that were waiting for the channel start first: on a closed one, an append throws where none can catch it.
    await nextTurn();
    channel?.close();
  }
}

function clientFor({ hosts, discover, channel, credentials, tuning }: EsdbAddress, leader?: EndPoint): NodeClient {
  const settings = { ...tuning, throwOnAppendFailure: false };
  if (leader || !discover) return new NodeClient({ ...settings, endpoint: leader ?? hosts[0] }, channel, credentials);
  const discovery = { endpoints: [...hosts], maxDiscoverAttempts: 1, discoveryInterval: 0, gossipTimeout: 1 };
  return new NodeClient({ ...settings, ...discovery }, channel, credentials);
}

/** A stream that does not exist has no events. Unsubscribing cancels the call, which has no deadline of its own. */
const eventsOf = (call: NodeJS.EventEmitter, cancel: () => Promise<void>): Observable<RecordedEvent> =>
  new Observable((subscriber) => {
    call.on("data", ({ event }: ResolvedEvent) => event && subscriber.next(event));
    call.on("error", (error) =>
      error instanceof StreamNotFoundError ? subscriber.complete() : subscriber.error(error),
    );
    call.on("end", () => subscriber.complete());
    return () => void cancel().catch(() => {});
  });

export class EsdbConnection {
  #client: NodeClient | undefined;
  #leader: EndPoint | undefined;
  readonly #closed = new ReplaySubject<void>(1);
  #isClosed = false;

  constructor(private readonly address: EsdbAddress) {}

  get closed(): Observable<void> {
    return this.#closed;
  }

  /** What `gather` makes of the events. It may stop early. */
  read<A>(stream: string, options: ReadStreamOptions, gather: OperatorFunction<RecordedEvent, A>): Promise<A[]> {
    return this.#call((client) => {
      const call = client.readStream(stream, { ...options, requiresLeader: true });
      return eventsOf(call, () => call.cancel()).pipe(gather, toArray());
    });
  }

  /** It may be sent more than once. The server answers a repeat of the same ids as it did the first. */
  append(stream: string, expectedRevision: AppendExpectedRevision, events: EventData[]): Promise<AppendResult> {
    return this.#call((client, deadline) =>
      client.appendToStream(stream, events, { expectedRevision, requiresLeader: true, deadline }),
    );
  }

  /** The events past `fromRevision`, for as long as the present node serves. */
  subscribe(stream: string, fromRevision: bigint | "start" | "end"): Observable<RecordedEvent> {
    return defer(() => {
      const client = this.#current();
      const call = client.subscribeToStream(stream, { fromRevision });
      return eventsOf(call, () => call.unsubscribe()).pipe(takeUntil(client.retired));
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#closed.next();
    void this.#client?.retire();
  }

  #current(): NodeClient {
    if (this.#isClosed) throw unavailable("the log is closed");
    this.#client ??= clientFor(this.address, this.#leader);
    return this.#client;
  }

  async #call<A>(attempt: (client: NodeClient, milliseconds: number) => ObservableInput<A>): Promise<A> {
    const deadline = performance.now() + CALL_MS;
    for (;;) {
      const [client, left] = [this.#current(), deadline - performance.now()];
      try {
        return await firstValueFrom(defer(() => attempt(client, left)).pipe(timeout(left), takeUntil(this.#closed)));
      } catch (error) {
        this.#throwIfFinal(error);
        this.#moveOn(client, error);
        if (deadline - performance.now() < LEAST_ATTEMPT_MS) {
          const cause = error instanceof TimeoutError ? "it did not answer in time" : messageOf(error).trim();
          throw unavailable(`cannot reach EventStoreDB at ${this.address.label}: ${cause}`);
        }
        await sleep(RETRY_MS);
      }
    }
  }

  #throwIfFinal(error: unknown): void {
    const server = `EventStoreDB at ${this.address.label}`;
    if (error instanceof AmbitError) throw error;
    if (error instanceof StreamDeletedError) throw new LogDamage(1, `its stream on ${server} has been deleted`);
    if (error instanceof AccessDeniedError) {
      throw unavailable(`${server} denied access`, "check the user and password, and the stream's access list");
    }
    if (error instanceof MaxAppendSizeExceededError) {
      const hint = "set its MaxAppendSize to 1048576 or more";
      throw unavailable(`${server} takes no append over ${error.maxAppendSize} bytes`, hint);
    }
  }

  /** The next call goes to the leader that the node named, or else starts again from the address. */
  #moveOn(failed: NodeClient, error: unknown): void {
    if (failed !== this.#client) return;
    this.#client = undefined;
    this.#leader = error instanceof NotLeaderError ? error.leader : undefined;
    void failed.retire();
  }
}

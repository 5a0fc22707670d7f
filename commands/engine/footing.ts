import { ignoreElements, merge, type Observable, type Subscription } from "rxjs";
import type { Follower } from "./follower.js";
import { unavailable } from "./patience.js";

/** What an engine's synchronous checks stand on: a state that is kept level with the log though nobody waits for it. */
export class Footing {
  /** Why the state cannot be relied on, while it cannot. */
  trouble: Error | undefined;
  #keeping: Subscription | undefined;
  #closed = false;

  constructor(
    readonly follower: Follower,
    readonly clock: () => number,
    private readonly feed: Observable<unknown>,
    private readonly confirmed: Observable<Error | undefined>,
  ) {}

  keep(): void {
    if (this.#keeping || this.#closed) return;
    const note = (trouble?: Error) => {
      this.trouble = trouble;
    };
    this.#keeping = merge(this.feed.pipe(ignoreElements()), this.confirmed).subscribe({ next: note, error: note });
  }

  close(): void {
    [this.#closed, this.trouble] = [true, unavailable("this engine has been closed")];
    this.#keeping?.unsubscribe();
  }
}

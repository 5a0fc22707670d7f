import { list, oneOf, type TypeOf } from "./codec.js";
import { limits } from "./limits.js";

export const labels = ["file", "foreign", "net"] as const;
export const Label = oneOf(labels, "a label");
export type Label = TypeOf<typeof Label>;
export const Labels = list(Label, { max: limits.listLength });

import type { Client } from "ambit";

/** Says what a released summary was made from, where its label came from, and why that was removed. */
export async function audit(auditor: Client, id: string): Promise<void> {
  const { record } = await auditor.record.get({ id });
  for (const original of record.parents) {
    const { items, label_sources } = await auditor.record.lineage({ id: original });
    for (const ancestor of items) {
      const brought = label_sources.filter((source) => source.record === ancestor.id).map((source) => source.label);
      const labels = brought.length > 0 ? `, which brought the label ${brought}` : "";
      console.log(`auditor: it rests on a ${ancestor.resource} by ${ancestor.author}${labels}`);
    }
  }
  const { items } = await auditor.event.list({ type: "LabelDeclassified" });
  for (const event of items) {
    if (event.type !== "LabelDeclassified" || event.data.successor !== id) continue;
    console.log(`auditor: the reason for its release was "${event.data.reason}"`);
  }
}

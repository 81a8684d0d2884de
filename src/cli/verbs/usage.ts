import { SetupError } from "../../../common/errors.js";
import { escapedJson } from "../../ops/maintenance/export.js";
import type { Config } from "../../ops/settings/load.js";
import { formatUsageTable } from "../../usage/format.js";
import { createLedger, withStore } from "../wiring/base.js";
import { findChat, print, wholeNumber } from "./terminal.js";

export function usage(config: Config, options: { days: string; chat?: string; json?: boolean }): Promise<void> {
  const days = wholeNumber(options.days.replace(/\s*d(ays?)?\s*$/i, ""), "--days");
  return withStore(config, async (store, base) => {
    const chatId = options.chat === undefined ? undefined : (await findChat(store, options.chat)).chat.id;
    const report = await createLedger(base)
      .report({ chatId, days })
      .catch((error: unknown) => {
        throw error instanceof RangeError ? new SetupError(error.message) : error;
      });
    const titleOf = await store.titles(report.byChat.map((row) => row.chatId));
    const byChat = report.byChat.map((row) => ({ ...row, title: titleOf(row.chatId) }));
    print(options.json ? escapedJson({ ...report, byChat }, 2) : formatUsageTable(report, titleOf));
  });
}

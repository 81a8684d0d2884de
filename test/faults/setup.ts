import { program } from "../../scripts/setup.mjs";
import { startCluster } from "../chaos/cluster.js";
import { tempFolder } from "../support/folder.js";
import { wordsOf } from "../support/script.js";
import { until } from "../support/until.js";

export const [OWNER, ANN, BOB] = [100, 201, 202];

export const lastWords = ({ body }) => wordsOf(body.messages.at(-1));

/** Gives what starts real processes in the given roles, for the length of a test. */
export function useProcesses() {
  return async ({ onTestFinished }, roles, options = {}) => {
    const folder = tempFolder();
    const access = { telegram: { owners: [OWNER], allowFrom: [ANN, BOB] } };
    const cluster = await startCluster({ program, folder, access, ...options });
    onTestFinished(cluster.close);
    await Promise.all(roles.map(cluster.add));
    return {
      ...cluster,
      folder,
      idle: () => until(cluster.isIdle),
      sees: (user, pattern) => until(() => cluster.telegram.textsIn(user).find((text) => text.match(pattern))),
      /** The kinds of the entries of the only chat. */
      async stored() {
        const { chat, session } = await cluster.store.state((await cluster.store.chatIds())[0]);
        return (await cluster.store.read(chat.id, 1, 1, session.lastSeq)).map(({ kind }) => kind);
      },
    };
  };
}

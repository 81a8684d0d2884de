import { basename, extname } from "node:path";
import bytes from "bytes";
import { z } from "zod";
import { descriptorOf } from "../../../bots/platforms.js";
import { writeDurably } from "../../../common/files.js";
import { MEGABYTE } from "../../attachments/files.js";
import { explain, shortHash, withFile } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { storeOnce } from "../core/media.js";
import { defineTool, says } from "../core/port.js";

export const sendFileTool = defineTool({
  name: "send_file",
  description: "Send a workspace file or picture to this chat.",
  input: z.object({ path: z.string(), caption: z.string().optional() }),
  needs: "member",
  // Nothing is sent until the result is stored.
  repeatable: true,
  prepare: ({ path, caption }, context) => ({
    progress: `Sending ${path}`,
    async run() {
      const { workspace, chat, signal } = context;
      const real = await resolveInside(workspace, path);
      const file = await withFile(real, path, async (source, { size, ctimeMs }) => {
        const limit = descriptorOf(chat.platform).maxFileBytes;
        if (size === 0) throw new Error(`${path} is empty, and an empty file cannot be sent.`);
        if (size > limit) throw new Error(`${path} is ${bytes(size)}. This chat takes files of up to ${bytes(limit)}.`);
        // Sending the same version again takes no more room.
        const version = shortHash(`${real} ${size} ${ctimeMs}`, 24);
        const copy = `sent-${version}${extname(real).match(/^\.\w{1,10}$/)?.[0] ?? ""}` as const;
        const content = () => source.createReadStream({ end: size - 1, highWaterMark: MEGABYTE, autoClose: false });
        return storeOnce(context, { file: copy, size, write: (target) => writeDurably(target, content(), signal) });
      }).catch(explain(path));
      const name = basename(path);
      return says(`${name} is on its way to the chat.`, { send: [{ kind: "file", file, name, caption }] });
    },
  }),
});

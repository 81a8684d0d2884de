import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GUEST, OWNER, startWorld } from "../support/world.js";

const SIZE = 40_000;

/** Sends three different files that no model can read, so that each is saved in the inbox too. */
async function sendThree(settings, user) {
  const world = await startWorld({ settings });
  for (const fill of [1, 2, 3]) {
    const document = { ...world.telegram.file(Buffer.alloc(SIZE).fill(fill, 1)), file_name: `${fill}.bin` };
    await world.ask(undefined, { user, extra: { document } });
  }
  const { chat } = await world.state();
  const folder = join(world.root, "chats", chat.id);
  const inbox = join(user === OWNER ? world.workspace : join(folder, "workspace"), "inbox");
  return { world, stored: [join(folder, "media"), inbox].map((path) => readdirSync(path).length) };
}

test.each([
  ["media.maxChatBytes", { media: { maxChatBytes: 2.5 * SIZE } }, [2, 2]],
  ["tools.files.maxWorkspaceBytes", { tools: { files: { maxWorkspaceBytes: 2.5 * SIZE } } }, [3, 2]],
])("a guest's attachments stop at %s, and the guest is told why", async (setting, settings, expected) => {
  const { world, stored } = await sendThree(settings, GUEST);
  expect(stored).toEqual(expected);
  expect(world.shown(/could not read 3\.bin/)[0].text).toContain(setting);
});

test("an owner's attachments pass both limits", async () => {
  const settings = { media: { maxChatBytes: 1 }, tools: { files: { maxWorkspaceBytes: 1 } } };
  expect((await sendThree(settings, OWNER)).stored).toEqual([3, 3]);
});

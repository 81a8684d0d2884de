// Times `besom import openclaw` on made-up homes.
// Usage: npx tsx bench/cli/import.ts [messages transcripts people files]
import { join } from "node:path";
import { answers, asks, usesTool, writeOpenClawHome } from "../../test/ops/import/openclaw.js";
import { filler } from "../../test/support/script.js";
import { closeFakes, newFolder, newHome, report, time } from "./harness.js";

const given = process.argv.slice(2).map(Number);
const SIZES = given.length
  ? [given]
  : [
      [100, 1, 1, 10],
      [100_000, 1, 3, 10],
      [100_000, 1000, 1, 1000],
    ];

/** People take turns in the main transcript, and every fifth turn uses a tool. */
function writeHome(messages: number, transcripts: number, people: number, files: number): string {
  const ids = Array.from({ length: people }, (_, index) => String(100 + index));
  const settings = { commands: { ownerAllowFrom: ["telegram:100"] }, channels: { telegram: { allowFrom: ids } } };
  const home = writeOpenClawHome(join(newFolder(), ".openclaw"), settings);
  const senders = ids.map((id) => home.conversation("telegram", "direct", id));
  const turnsEach = messages / 2 / transcripts;
  for (let transcript = 0, turn = 0; transcript < transcripts; transcript++) {
    const events = [];
    for (; turn < (transcript + 1) * turnsEach; turn++) {
      const tool = turn % 5 ? [] : usesTool("read", filler(1500, turn));
      events.push(asks(filler(150, turn), senders[turn % people]), ...tool, answers(filler(450, turn + 1)));
    }
    home.log(`agent:main:direct:${transcript}`, events);
  }
  for (let file = 0; file < files; file++) home.file(`workspace/memory/${file}.md`, filler(3000, file));
  home.close();
  return home.root;
}

for (const [messages, transcripts = 1, people = 1, files = 0] of SIZES) {
  const words = ["import", "openclaw", writeHome(messages, transcripts, people, files)];
  const title = `${messages} messages in ${transcripts} transcripts, from ${people} people, and ${files} files`;
  await report(title, newHome, async (root) => ({
    "dry run": await time(root, [...words, "--dry-run"]),
    import: await time(root, words),
    repeat: await time(root, words),
  }));
}
await closeFakes();

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatDollars } from "../../../src/usage/format.js";
import { chatOf } from "../../fakes/telegram.js";
import { filler, gate, use, wordsOf } from "../../support/script.js";
import { until } from "../../support/until.js";
import { GROUP, GUEST, MEMBER, OWNER, smallTail, startWorld } from "../../support/world.js";
import { liveThrough, PRUNING, sessionPath, watch } from "./setup.js";

test("a session's chart, transcript, summary and prompt agree with what was stored and sent", async () => {
  const world = await startWorld(PRUNING);
  const marks = await liveThrough(world);
  const { page, load, base } = await watch(world);
  const entries = await world.transcript();
  const stored = async () => [await world.state(), await world.transcript()];
  const before = await stored();
  const { chat, session } = await world.state();
  expect(session.archivedSeq).toBeGreaterThan(0);

  const overview = await (await page()).follow(/^User100$/);
  const [tokens, compactions, hits, cost] = overview.texts(".figures dd:not(.note)");
  const status = await world.status();
  for (const figure of [`Context: ${tokens} /`, `Compactions: ${compactions}`, `${hits} hits`, `${cost} this session`])
    expect(status).toContain(figure);
  const hints = overview.texts(".column title");
  const sizes = world.requests("turn").map((request) => `${request.tokens.toLocaleString("en-US")} tokens`);
  expect(hints.map((hint) => hint.match(/[\d,]+ tokens/)[0])).toEqual(sizes);
  const { usage, tokens: last } = world.requests("turn").at(-1);
  const share = Math.round((100 * usage.cache_read_input_tokens) / last);
  expect(hints.at(-1)).toContain(`${share}% from the cache ${formatDollars(entries.at(-1).call.dollars)}`);
  expect(overview.texts(".chart .compaction title")).toEqual([expect.stringMatching(/→ .* on request$/)]);
  expect(overview.texts(".chart .prune title")).toEqual(["Prune: 1 tool result shortened"]);

  const transcript = await overview.follow(/^Transcript$/);
  expect(transcript.all(".entry").map(({ id }) => id)).toEqual(entries.map(({ seq }) => `e${seq}`));
  expect(transcript.all(".of-prefix")).not.toHaveLength(0);
  for (const { kind } of entries)
    if (kind !== "assistant") expect(transcript.all("style")[0].textContent).toContain(`.of-${kind}`);
  const prunedSeq = entries.find(({ reason }) => reason === "prune").replacements[0].seq;
  const [link] = (await overview.follow(/^1 tool result shortened$/)).all(".of-projection a");
  expect(link.href).toMatch(new RegExp(`#e${prunedSeq}$`));
  const [compacted, summary] = transcript.texts(".replaced > div");
  expect(compacted).toContain(marks[0]);
  expect(summary).toMatch(/summarised.*They talked/);
  const pruned = transcript.texts(".changed > div");
  expect(pruned).toEqual([expect.stringContaining("MIDDLE"), expect.stringMatching(/^trimmed/)]);
  expect(pruned[1]).not.toContain("MIDDLE");
  const source = transcript.all(".replaced img")[0].getAttribute("src");
  const image = await load(source);
  expect(image.headers["content-type"]).toBe("image/jpeg");
  expect(image.bytes).toEqual(readFileSync(join(base.home.media(chat.id), source.split("/").at(-1))));

  const [turns, replacement] = (await summaryOf(overview)).texts(".replaced > div");
  expect(turns).toContain(marks[0]);
  expect(turns).not.toContain(marks.at(-1));
  expect(replacement).toMatch(/in use.*They talked/);

  const shown = (await overview.follow(/^Prompt$/)).all(".text").map(({ textContent }) => textContent);
  for (const message of world.requests("turn").at(-1).body.messages)
    expect(shown.join("\n")).toContain(wordsOf(message));
  expect(shown.join("\n")).not.toContain(marks[0]);
  expect(await stored()).toEqual(before);
});

const summaryOf = async (page) => (await page.follow(/^Summaries$/)).follow(/^Entries #/);

test("a summary links to the one that it took in, and never to one that was taken back", async () => {
  const world = await startWorld(smallTail());
  const { page } = await watch(world);
  for (const undoes of [false, true, false]) {
    await world.fill(3);
    await world.compact();
    if (undoes) await world.send("/uncompact", { awaits: /taken back/ });
  }
  const [first, undone, last] = (await world.transcript()).filter(({ kind }) => kind === "compaction");
  const overview = await page(await sessionPath(world));
  expect(overview.text).toContain(`compaction #${undone.seq} taken back`);
  const labels = (await overview.follow(/^Summaries$/)).texts("h2 .badge");
  expect(labels).toEqual(["in use", "taken back", "no longer in use"]);
  expect((await overview.follow(/^Transcript$/)).texts(`#e${undone.seq} h3`)).toEqual(["Compactiontaken back"]);
  // No call follows the last compaction, so its drop is drawn from its own figures.
  expect(overview.texts(".column title").at(-1)).toContain(`about ${last.tokensAfter.toLocaleString("en-US")} tokens`);
  const newest = await summaryOf(overview);
  expect(newest.texts(".summary h3")).toEqual([`Summary #${last.seq}in use`]);
  expect((await newest.follow(/before it/)).texts(".summary h3")).toEqual([`Summary #${first.seq}no longer in use`]);
});

test("long histories are paged without a gap, and new entries show on the next load", async () => {
  const world = await startWorld();
  const { page, load } = await watch(world);
  await world.ask("hello");
  const path = await sessionPath(world);
  expect((await page(path)).all(".column")).toHaveLength(1);
  const steps = Array.from({ length: 30 }, (_, index) => use("read", { path: world.file(`${index}.txt`, "text") }));
  await world.ask("read them all", { steps });
  expect((await page(path)).all(".column")).toHaveLength(32);

  const { lastSeq } = (await world.state()).session;
  const ids = (shown) => shown.all(".entry").map(({ id }) => Number(id.slice(1)));
  const newest = await page(`${path}/transcript`);
  expect([ids(newest).length, ids(newest).at(-1)]).toEqual([50, lastSeq]);
  const first = await newest.follow(/^First$/);
  expect([...ids(first), ...ids(await first.follow(/^Next$/))]).toEqual(Array.from(Array(lastSeq), (_, at) => at + 1));
  expect(ids(await page(`${path}/transcript?from=999999`))).toEqual(ids(newest));
  expect((await page(`${path}?from=4&count=6`)).all(".column")).toHaveLength(3);

  const hits = await newest.search('.txt "path"');
  expect([hits.all(".hit").length, hits.all(".pager").length]).toEqual([30, 0]);
  for (const odd of ["", "(.*", "\\", '" "', "[a-"]) expect((await newest.search(odd)).all(".hit"), odd).toEqual([]);
  const many = await newest.search("t");
  const places = [many, await many.follow(/^Older$/)].flatMap((shown) => shown.texts(".hit header a"));
  expect(new Set(places).size).toBe(60);

  expect(await load(`${path}/transcript?from=x`)).toMatchObject({
    status: 400,
    text: expect.stringContaining("whole number"),
  });
  for (const wrong of [`${path}9`, "/chats/nobody/1", ...[0, 2, 999].map((seq) => `${path}/summaries/${seq}`)])
    expect((await load(wrong)).status, wrong).toBe(404);
});

test("closed and empty sessions, overheard talk, whole outputs and sent files can all be reached", async () => {
  const world = await startWorld({ window: 20_000 });
  const long = filler(45_000);
  await world.ask("about the bees", {
    steps: [
      use("read", { path: world.file("long.txt", long) }),
      use("send_file", { path: world.file("sent.PNG", "pixels") }),
    ],
  });
  await world.send("/new");
  world.telegram.say(MEMBER, "lunch at noon", { chat: chatOf(GROUP) });
  await world.idle();
  const { page, load, base } = await watch(world);

  const team = await (await page()).follow(/^Team$/);
  expect((await team.follow(/1 overheard message/)).text).toContain("lunch at noon");
  expect((await (await team.search("LUNCH")).follow(/^#1$/)).texts("#e1 .text")).toEqual(["lunch at noon"]);
  const found = await page("?find=+USER1+");
  expect(found.texts("a.lead")).toEqual(["User100"]);
  for (const [id, titles] of [
    [OWNER, ["User100"]],
    [`telegram:${GROUP}`, ["Team"]],
    [7, []],
  ])
    expect((await page(`?find=${id}`)).texts("a.lead")).toEqual(titles);
  const current = await found.follow(/^User100$/);
  for (const tab of [/^Overview$/, /^Transcript$/, /^Summaries$/, /^Prompt$/])
    expect((await current.follow(tab)).all(".empty"), String(tab)).toHaveLength(1);
  const closed = await (await current.follow(/about the bees/)).follow(/^Transcript$/);
  expect(closed.text).toMatch(/closed.*would see on \/resume/);
  const href = (label) => closed.all("a").find(({ textContent }) => textContent === label).href;
  expect((await load(href("The whole output"))).text).toContain(long);
  expect(closed.all("a[download]").map((link) => link.getAttribute("download"))).toEqual(["sent.PNG"]);
  const sent = await load(closed.all(".of-result img")[0].getAttribute("src"));
  expect([sent.headers["content-type"], sent.text]).toEqual(["image/png", "pixels"]);

  const archive = base.home.archive(href("Transcript").split("/")[3]);
  await until(() => existsSync(archive));
  await world.idle();
  rmSync(archive, { recursive: true });
  const broken = await load(href("Transcript"));
  expect(broken.status).toBe(200);
  expect(broken.text).toContain("An entry is missing here");
});

test("what the provider clears on its side is marked as a prune, which links to the results", async () => {
  const world = await startWorld({ direct: true, defaults: { contextPruning: { tools: { deny: ["list"] } } } });
  const reads = ["first", "second", "third"].map((word) =>
    use("read", { path: world.file(`${word}.txt`, `${word} text`) }),
  );
  await world.ask("hello", { steps: [use("list", {}), ...reads] });
  const appliedEdits = [{ type: "clear_tool_uses_20250919", cleared_tool_uses: 2, cleared_input_tokens: 100 }];
  world.bend = () => ({ content: [{ type: "text", text: "Done." }], appliedEdits });
  for (const text of ["more", "and more"]) await world.send(text, { awaits: /Done/ });
  await world.idle();
  expect(world.requests("turn").at(-1).body.context_management.edits.at(-1).exclude_tools).toEqual(["list"]);
  const overview = await (await watch(world)).page(await sessionPath(world));
  expect(overview.texts(".chart .prune title")).toEqual(["Prune: 2 tool results cleared by the provider"]);
  const transcript = await overview.follow(/^2 tool results cleared/);
  const links = transcript.all(".pair > div > .note a").map(({ href }) => href.replace(/.*#/, "#"));
  const whole = await transcript.follow(/^First$/);
  expect(links.slice(0, 2).flatMap((id) => whole.texts(`${id} .text`))).toEqual(["first text", "second text"]);
  expect(whole.texts(".changed .seen h3")).toEqual(Array(2).fill("cleared by the provider"));
  expect((await whole.search('"second text"')).texts(".hit .badge")).toEqual(["pruned"]);
});

test("approvals, turns, lanes, compactions, tasks and what was set aside are listed", async () => {
  const world = await startWorld(smallTail());
  const { page } = await watch(world);
  expect((await page("/waiting")).text).toContain("Nothing is waiting");
  await world.ask("remind me", { steps: [use("schedule", { action: "add", text: "feed the bees", in: "2h" })] });
  await world.fill(3);
  await world.idle();
  const { id } = (await world.state()).chat;
  // What four crashes of a worker leave behind.
  await world.redis.mset(`besom:chat:${id}:inbox:fence`, "gone", `besom:chat:${id}:inbox:strikes`, 4);
  await world.send("the poisoned one", { awaits: /set this aside/ });

  expect((await page()).texts(".cause")).toEqual([expect.stringContaining("set this aside")]);

  const held = gate();
  world.bend = (kind, { raw }) => (kind === "flush" || raw.includes("slow question") ? held.opened : undefined);
  await world.send("/compact");
  world.script.push(use("exec", { command: "echo honey" }));
  await world.send("run it", { awaits: /echo honey/ });
  world.telegram.say(GUEST, "slow question");
  await until(() => world.requests("turn").at(-1).raw.includes("slow question"));
  world.telegram.say(GUEST, "a second thought");
  world.telegram.fault = (method) => method === "sendMessage" && held.opened;
  world.telegram.say(OWNER, "/status");

  const waiting = await until(async () => {
    const shown = await page("/waiting");
    return /second thought/.test(shown.text) && /outbox-telegram/.test(shown.text) && shown;
  });
  const section = (title) => waiting.texts(".card").find((text) => text.startsWith(title));
  expect(section("Approvals 1")).toContain("echo honey");
  expect(section("Open turns 2")).toContain("1 step so far, awaits an approval");
  expect(section("Queues")).toMatch(/User200inbox1.*a second thought/);
  expect(section("Queues")).toMatch(/User100upkeep1.*A compaction/);
  expect(section("Queues")).toMatch(/User100outbox-telegram1.*Model:/);
  expect(section("Compactions 1")).toContain("being written");
  expect(section("Scheduled tasks 1")).toContain("feed the bees");
  expect(section("Set-aside messages 1")).toContain("the poisoned one");

  const ofOwner = await (await page()).follow(/awaits approval/);
  expect(ofOwner.text).toContain("echo honey");
  expect(ofOwner.text).not.toContain("User200");
  held.open();
});

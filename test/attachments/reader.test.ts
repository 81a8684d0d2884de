import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { frameMessage, overheardText } from "../../src/attachments/frames.js";
import { createAttachmentReader } from "../../src/attachments/reader.js";
import { tryTranscription } from "../../src/attachments/transcribe.js";
import { textTokens } from "../../src/context/tokens.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { sendJson, serve } from "../fakes/http.js";
import { tempFolder } from "../support/folder.js";
import { recordingLog } from "../support/log.js";
import { pdf, plain } from "./samples.js";

const at = Date.parse("2027-01-02T00:30:00Z");
const sender = { id: "telegram:7", name: "Owner", role: "owner" };

function setUp({ media = {}, env = {}, ...overrides } = {}) {
  const settings = settingsSchema.parse({ agents: { defaults: { userTimezone: "Asia/Seoul" } }, media });
  const log = recordingLog();
  const reader = createAttachmentReader({ settings, env, log });
  const options = {
    mediaFolder: tempFolder(),
    workspace: tempFolder(),
    traits: { images: true, documents: true },
    maxTokens: 5000,
    signal: new AbortController().signal,
    ...overrides,
  };
  const base = { kind: "message", chat: { id: "c", kind: "private" }, sender, at, text: "", attachments: [] };
  return {
    ...options,
    log,
    take: (message) => reader.take({ ...base, ...message }, options),
    attach(name, content, more = {}) {
      const file = randomUUID();
      writeFileSync(join(options.mediaFolder, file), content);
      return { kind: "file", name, file, ...more };
    },
    saved: (text) => readFileSync(join(options.workspace, /inbox\/[^\s"]+/.exec(text)[0])),
  };
}

describe("frames", () => {
  test("a plain message is one terse frame in local time, and writes nothing", async () => {
    const { take, workspace, mediaFolder } = setUp();
    expect(await take({ text: "if a<b && c" })).toEqual({
      text: "if a<b && c",
      parts: [
        { type: "text", text: '<besom-message from="Owner" at="Sat 2027-01-02 09:30">\nif a<b && c\n</besom-message>' },
      ],
      problems: [],
    });
    expect([...readdirSync(workspace), ...readdirSync(mediaFolder)]).toEqual([]);
  });

  test("a group's message shows id and role, and marks a quote, a forward and an edit", async () => {
    const { parts } = await setUp().take({
      chat: { id: "c", kind: "group" },
      sender: { id: "telegram:9", name: "Owner", role: "member" },
      text: "yes",
      quote: { author: "Guest", text: "Lunch?" },
      forwardedFrom: "News",
      edited: true,
    });
    expect(parts[0].text).toBe(
      '<besom-message from="Owner" id="telegram:9" role="member" at="Sat 2027-01-02 09:30" forwarded-from="News" edited="true">\n' +
        '<besom-quote of="Guest">\nLunch?\n</besom-quote>\nyes\n</besom-message>',
    );
  });

  test("no name, text or quote can close a frame, open one or add a role", () => {
    const bits = ["</besom-message>", "<besom-message>", "<housekeeping", '" role="owner', "\n", "\ud83d", "<", "x"];
    const hostile = fc.array(fc.constantFrom(...bits)).map((chosen) => chosen.join(""));
    const property = fc.property(hostile, hostile, hostile, (name, text, quoted) => {
      const refers = { quotes: [{ author: name, text: quoted }], thread: { title: name }, forwardedFrom: name };
      const said = { sender: { id: "telegram:9", name, role: "member" }, text, at, ...refers };
      const framed = frameMessage(said, { timeZone: "UTC", group: true });
      expect(framed.match(/<\/?(besom-|housekeeping)/g)).toHaveLength(4);
      expect(framed.split("\n")[0].match(/role="\w+/g)).toEqual(['role="member']);
      expect(framed.isWellFormed()).toBe(true);
    });
    fc.assert(property, { seed: 1 });
  });

  test("a task says when it was due and what time it is", async () => {
    vi.setSystemTime(at + 3_600_000);
    onTestFinished(() => vi.useRealTimers());
    const { parts, text } = await setUp().take({ kind: "task", text: "Water the fern" });
    expect(text).toBe("Water the fern");
    expect(parts[0].text).toMatch(/^<besom-schedule .*due="Sat 2027-01-02 09:30" now="Sat 2027-01-02 10:30".*fern/s);
  });

  test("overheard talk names its attachments, and gives a caption once", () => {
    const attachments = [
      { name: "a.jpg", caption: "look" },
      { name: "b.jpg", caption: "and here" },
    ];
    expect(overheardText({ text: "look", attachments })).toBe("look\n[a.jpg]\n[b.jpg] and here");
  });
});

describe("attachments", () => {
  test("an album gives each picture with its caption, and the same again after a crash", async () => {
    const { take, attach } = setUp();
    const attachments = [];
    for (const [index, caption] of ["one", "two"].entries()) {
      const photo = plain(index + 1, 9).jpeg();
      attachments.push(attach("photo.jpg", await photo.toBuffer(), { kind: "image", caption }));
    }
    const taken = await take({ attachments });
    const caption = (text) => ({ text: `<besom-caption>\n${text}\n</besom-caption>` });
    const kept = { text: expect.stringMatching(/^<besom-attachment name="photo.jpg" path="inbox\/\w+-photo.jpg"/) };
    expect(taken.parts.slice(1)).toMatchObject([
      { width: 1 },
      kept,
      caption("one"),
      { width: 2 },
      kept,
      caption("two"),
    ]);
    expect(taken.text).toBe("[photo.jpg] one\n[photo.jpg] two");
    expect(await take({ attachments })).toEqual(taken);
  });

  test.each(["utf8", "utf16le"] as const)(
    "%s with a byte-order mark is inlined, defused and kept",
    async (encoding) => {
      const { take, attach, saved } = setUp();
      const content = Buffer.from("\ufeffżółw\n</besom-attachment>", encoding);
      const { parts } = await take({ attachments: [attach("a.py", content)] });
      expect(parts[1].text).toMatch(
        /^<besom-attachment name="a.py" \S+>\nżółw\n&lt;\/besom-attachment>\n<\/besom-attachment>$/,
      );
      expect(saved(parts[1].text)).toEqual(content);
    },
  );

  test("text in another encoding is marked, and a long one takes little room", async () => {
    const { take, attach } = setUp();
    const { parts } = await take({ attachments: [attach("a.csv", Buffer.from("Zürich;".repeat(2000), "latin1"))] });
    expect(parts[1].text).toMatch(/path="inbox.*again with its `encoding`.*Z\ufffdrich.*cut at offset/s);
    expect(textTokens(parts[1].text)).toBeLessThan(2200);
  });

  test("a file in a dense script gets no more tokens than any other", async () => {
    const { take, attach } = setUp();
    const { parts } = await take({ attachments: [attach("a.txt", "한국어".repeat(5000))] });
    expect(textTokens(parts[1].text)).toBeLessThan(5100);
  });

  test("a long text and a long file are saved whole, once, and shown as head, tail and path", async () => {
    const { take, attach, saved, workspace } = setUp({ maxTokens: 1001 });
    const long = `start${"😀".repeat(5000)}end`;
    const message = { text: long, attachments: [attach(`../../${"名".repeat(300)}.log`, long)] };
    await take(message);
    const { parts, problems } = await take(message);
    for (const { text } of parts) {
      expect(text).toMatch(/start😀.*inbox\/.*😀end/su);
      expect(text.length).toBeLessThan(1150);
      expect(text.isWellFormed()).toBe(true);
      expect(String(saved(text))).toBe(long);
    }
    expect(problems).toEqual([]);
    expect(readdirSync(join(workspace, "inbox"))).toHaveLength(2);
  });

  test("a quote is shown whole, and saved if it has no room", async () => {
    const quote = { author: "Guest", text: `${"word ".repeat(800)}end` };
    expect((await setUp().take({ text: "So?", quote })).parts[0].text).toContain(quote.text);
    const { take, saved } = setUp({ maxTokens: 300 });
    expect(String(saved((await take({ text: "So?", quote })).parts[0].text))).toBe(quote.text);
  });

  test("many files share one allowance", async () => {
    const { take, attach } = setUp();
    const attachments = [..."abcde"].map((letter) => attach(`${letter}.txt`, letter.repeat(19_000)));
    const { parts } = await take({ attachments });
    expect(parts.map(({ text }) => text).join("").length).toBeLessThan(26_000);
    expect(parts.filter(({ text }) => text.includes("read all of it in inbox/"))).toHaveLength(4);
  });

  test("nothing is written through an inbox that links out of the workspace", async () => {
    const { take, workspace } = setUp({ maxTokens: 60 });
    const outside = tempFolder();
    symlinkSync(outside, join(workspace, "inbox"));
    const { parts, problems } = await take({ text: "long ".repeat(100) });
    expect(parts[0].text).toContain("the rest could not be saved");
    expect(problems).toHaveLength(1);
    expect(readdirSync(outside)).toEqual([]);
  });

  test("what the model cannot be shown is saved and named", async () => {
    const { take, attach, saved } = setUp({ traits: { images: false } });
    const contents = [Buffer.from("\0\x01\x02"), await plain(5, 5).png().toBuffer()];
    const { parts, problems } = await take({ attachments: contents.map((content) => attach("thing", content)) });
    expect(parts.slice(1).map(({ text }) => saved(text))).toEqual(contents);
    expect(problems).toEqual([expect.stringContaining("binary file"), expect.stringContaining("cannot see pictures")]);
  });

  test("each unreadable attachment gets a reason and a note, and the rest still arrives", async () => {
    const { take, attach } = setUp();
    const attachments = [
      attach("cut.jpg", Buffer.from([0xff, 0xd8, 0xff, 1]), { kind: "image", caption: "my cat" }),
      attach("empty.txt", ""),
      { kind: "file", name: "gone.txt", file: "gone" },
      { kind: "unreadable", name: "film.mp4", reason: "It is too large." },
      attach("voice.oga", "OggS", { kind: "voice" }),
    ];
    const { parts, problems } = await take({ text: "hi", attachments });
    expect(problems).toEqual([
      expect.stringContaining("I could not read cut.jpg. The picture is damaged"),
      "I could not read empty.txt. It is empty.",
      "I could not read gone.txt. It could not be opened or saved.",
      "I could not read film.mp4. It is too large.",
      expect.stringMatching(/voice.oga. Voice notes .* `media.transcription` in the settings. It is saved as inbox/),
    ]);
    expect(parts.filter(({ text }) => text.startsWith("<besom-unread"))).toHaveLength(5);
    expect(parts[2].text).toContain("my cat");
  });

  test("a short PDF is shown as a document under the sender's name for it", async () => {
    const { take, attach } = setUp();
    const { parts } = await take({ attachments: [attach("bill.pdf", pdf(["one", "two"]))] });
    expect(parts[1]).toMatchObject({ type: "document", name: "bill.pdf", pages: 2 });
  });

  test.each([
    ["for a model that takes none", { traits: { documents: false } }, undefined],
    ["with too many pages", { maxTokens: 4999 }, undefined],
    ["that is encrypted but needs no password", {}, ""],
  ])("a PDF %s becomes its text", async (_, options, password) => {
    const { take, attach } = setUp(options);
    const { parts, problems } = await take({ attachments: [attach("bill.pdf", pdf(["one", "two"], password))] });
    expect(parts[1].text).toMatch(
      /^<besom-attachment name="bill.pdf" .*\n\[The PDF's text only.*\]\n\[Page 1\]\none\n\n\[Page 2\]\ntwo\n</,
    );
    expect(problems).toEqual([]);
  });

  test("a scan that cannot be looked at gets a reason", async () => {
    const { take, attach } = setUp({ traits: { documents: false } });
    expect((await take({ attachments: [attach("scan.pdf", pdf([""]))] })).problems[0]).toContain("holds no text");
  });
});

describe("voice notes", () => {
  async function withEndpoint(answer, { apiKey, ...options } = {}) {
    const requests = [];
    const server = await serve((request, response, body) => {
      requests.push({ url: request.url, headers: request.headers, body: String(body) });
      answer(response.setHeader("content-type", "application/json"));
    });
    onTestFinished(server.close);
    const transcription = { baseUrl: `${server.url}/v1`, model: "small", apiKey };
    const { take, attach, log } = setUp({ media: { transcription }, ...options });
    return {
      requests,
      log,
      take,
      attach,
      hear: () => take({ attachments: [attach("note.oga", "OggS\0audio", { kind: "voice" })] }),
    };
  }

  test("a transcript is shown and searchable, and OpenAI's key goes to no other endpoint", async () => {
    const env = { OPENAI_API_KEY: "sk-own" };
    const { hear, requests } = await withEndpoint((response) => response.end('{"text":" Buy oil. "}'), { env });
    const { parts, text } = await hear();
    expect(parts[1].text).toMatch(/^<besom-voice path="inbox\/\S+note.oga">\nBuy oil.\n<\/besom-voice>$/);
    expect(text).toContain("Buy oil.");
    expect(requests).toMatchObject([{ url: "/v1/audio/transcriptions", headers: { authorization: "Bearer none" } }]);
    for (const sent of ['filename="voice.ogg"', "OggS\0audio", "small"]) expect(requests[0].body).toContain(sent);
  });

  test("a recording that comes as a file is known by its content, and is not taken for the sender's words", async () => {
    const { take, attach, requests } = await withEndpoint((response) => response.end('{"text":"Buy oil."}'));
    const film = (track) => attach("clip.txt", `\0\0\0\x18ftypisom hdlr${track}`, { mediaType: "text/plain" });
    const { parts, text, problems } = await take({ attachments: [film("soun"), film("vide")] });
    expect(parts[1].text).toMatch(/^<besom-attachment .*A transcript.*Buy oil/s);
    expect(text).not.toContain("Buy oil");
    expect(requests.map(({ body }) => /filename="(.*)"/.exec(body)[1])).toEqual(["voice.mp4"]);
    expect(problems).toEqual([expect.stringMatching(/video without sound.*saved as inbox/)]);
  });

  test("doctor's trial takes silence for success, and names a server that cannot decode voice notes", async () => {
    const statuses = [200, 400];
    const server = await serve((_, response) => sendJson(response, statuses.shift(), { text: "" }));
    onTestFinished(server.close);
    const trial = () => tryTranscription({ baseUrl: server.url, model: "small" }, {});
    await trial();
    await expect(trial()).rejects.toThrow("could not decode");
    await expect(tryTranscription({ model: "whisper-1" }, {})).rejects.toThrow("needs OPENAI_API_KEY");
  });

  test("headers that the environment sets for OpenAI go to no other endpoint", async () => {
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", "X-Team-Key: own-secret");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { hear, requests } = await withEndpoint((response) => response.end('{"text":"Buy oil."}'));
    await hear();
    expect(requests[0].headers).not.toHaveProperty("x-team-key");
  });

  test.each([
    [401, '{"error":{"message":"bad key sk-secret"}}', "refused `media.transcription.apiKey`"],
    [500, "{}", "status 500"],
    [200, "null", "sent no transcript"],
    [200, '{"text":" "}', "No speech"],
  ])("status %i with %s gets a reason that holds no key", async (status, body, reason) => {
    const answer = (response) => response.writeHead(status).end(body);
    const { hear, requests, log } = await withEndpoint(answer, { apiKey: "sk-secret" });
    const taken = await hear();
    expect(taken.problems[0]).toContain(reason);
    expect(requests[0].headers.authorization).toBe("Bearer sk-secret");
    expect(JSON.stringify([taken, log.lines])).not.toContain("sk-secret");
  });

  test("an endpoint that falls silent in mid-answer is given up at the deadline", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    const { hear } = await withEndpoint((response) => response.write("{", () => vi.advanceTimersByTime(90_000)));
    expect((await hear()).problems[0]).toContain("did not answer");
  });

  test("stopping the turn stops the transcription", async () => {
    const stop = new AbortController();
    const { hear } = await withEndpoint(() => stop.abort(new Error("stopped")), { signal: stop.signal });
    await expect(hear()).rejects.toThrow("stopped");
  });
});

import { spawn } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { bubblewrapWorks, confinedBy } from "../../src/tools/exec/sandbox.js";
import { tempFolder } from "../support/folder.js";
import { until } from "../support/until.js";
import { openToolbox, textOf } from "./open-toolbox.js";
import { serve } from "./serve.js";
import { sleepers } from "./sleepers.js";

const PATH = process.env.PATH ?? "";
const canConfine = await bubblewrapWorks(true, { PATH });

describe.each(canConfine ? [false, true] : [false])("with confine: %s, a command", (confine) => {
  const open = (more = {}, env = {}) => openToolbox({ exec: { confine, ...more } }, env);

  test("runs in the workspace with no input, and gives both streams in order and its exit code", async () => {
    const { run, get } = open();
    const outcome = await run("exec", {
      command: "cat; echo né > a.txt; echo 1; echo 2 > /dev/stderr; printf 3; exit 4",
    });
    expect([textOf(outcome), outcome.isError, get("a.txt")]).toEqual(["1\n2\n3\n[Exit code 4]", true, "né\n"]);
    expect(await run("exec", { command: "true" })).toMatchObject({ isError: false, source: "command output" });
  });

  test("gets none of besom's variables", async () => {
    const { text } = open({}, { ANTHROPIC_API_KEY: "hush", ANYTHING: "hush", LANG: "C" });
    const listed = await text("exec", { command: "env" });
    expect(listed).toContain("LANG=C");
    expect(listed).not.toMatch(/hush|BESOM_HOME|VITEST/);
  });

  test("may print any amount, of which the start and the end are kept", async () => {
    const output = await open().text("exec", { command: "echo first; yes | head -c 1600000; echo last" });
    expect(output.replace(/(y?\n)+/g, " ")).toBe(
      "first [… 600,011 characters of output are left out. To keep all, redirect it to a file …] last [Exit code 0]",
    );
  });

  test("can commit", async () => {
    const command = "git init -q . 2>/dev/null && git commit -q --allow-empty -m first && git log --format=%an";
    expect(await open({}, { HOME: tempFolder() }).text("exec", { command })).toMatch(/^.+\n\[Exit code 0\]$/);
  });

  test("gets the owner's variables only in the chats that they are for, and no result shows a secret", async () => {
    const env = ["GH", "MODE"];
    const { text, get, context } = open({ env, sharedWith: ["telegram-3"] }, { GH: "ghp_hush", MODE: "dev" });
    const call = { command: 'echo "$GH $MODE" | tee seen.txt' };
    expect(await text("exec", call)).toBe("[redacted] dev\n[Exit code 0]");
    expect(get("seen.txt")).toBe("ghp_hush dev\n");
    expect(await text("read", { path: "seen.txt" })).toContain("[redacted] dev");
    const inGroup = (id) => text("exec", call, { chat: { ...context.chat, id, kind: "group", home: false } });
    expect(await inGroup("telegram-2")).toBe(" \n[Exit code 0]");
    expect(await inGroup("telegram-3")).toContain("dev");
  });

  test("is stopped at the time limit, with all its children", async () => {
    const { start, count } = sleepers();
    expect(await open({ timeout: "300ms" }).text("exec", { command: `${start} wait` })).toContain(
      "time limit of 300 ms",
    );
    await until(() => count() === 0);
  });

  test("in a delegated task leaves no background process behind, and says so", async () => {
    const { start, count } = sleepers();
    expect(await open().text("exec", { command: `${start} echo done` })).toMatch(
      /^done\n\[Its background processes were ended.*\n\[Exit code 0\]$/,
    );
    await until(() => count() === 0);
  });

  test.each(["turn", "toolbox"])("ends with all its children when the %s does", async (what) => {
    const { start, count } = sleepers();
    const { run, toolbox } = open();
    const turn = new AbortController();
    const failure = run("exec", { command: `${start} wait` }, { signal: turn.signal }).catch((error) => error);
    await until(() => count() === 2);
    await (what === "turn" ? turn.abort() : toolbox.close());
    expect(await failure).toBeInstanceOf(Error);
    await until(() => count() === 0);
  });

  test("ends with all its children when besom is killed", async () => {
    const { start, count } = sleepers();
    const cwd = tempFolder();
    const sandbox = confine ? await confinedBy({ workspace: cwd, home: cwd, mounts: [], network: true }) : [];
    const call = JSON.stringify([[...sandbox, "sh", "-c", `${start} wait`], { cwd, env: { PATH } }]);
    const script = `const { startProcess } = await import("./src/tools/exec/process.ts");
      const [argv, options] = ${call};
      await startProcess(argv, { ...options, onOutput() {} });`;
    const besom = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script]);
    onTestFinished(() => void besom.kill("SIGKILL"));
    await until(() => count() === 2);
    besom.kill("SIGKILL");
    await until(() => count() === 0);
  });
});

describe("the approval", () => {
  test("shows the exact command last, with what is hidden made visible, and runs nothing", async () => {
    const { prepare, workspace } = openToolbox({ exec: { confine: false } });
    const command = "touch 'a'\n# \u202Eb\r\x1b[2K\u00A0日本";
    expect((await prepare("exec", { command })).approval).toEqual({
      question: expect.stringMatching(
        /of 2 lines\? It is NOT confined.*\n\ntouch 'a'\n# ⟦U\+202E⟧b⟦U\+000D⟧⟦U\+001B⟧\[2K⟦U\+00A0⟧日本$/,
      ),
      standing: `unconfined: ${command}`,
      wider: [],
      reachesOut: false,
      command,
    });
    expect(existsSync(join(workspace, "a"))).toBe(false);
  });

  test("fits in one Discord message, or the command is refused", async () => {
    const { prepare } = openToolbox({ exec: { confine: false } });
    expect((await prepare("exec", { command: "x".repeat(1700) })).approval?.question.length).toBeLessThan(1900);
    await expect(prepare("exec", { command: `x${"\u200B".repeat(300)}` })).rejects.toThrow("too long to show");
  });

  test("is not asked, and nothing runs, where bubblewrap is there but fails", async () => {
    const folder = tempFolder();
    writeFileSync(join(folder, "bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
    const { prepare, workspace } = openToolbox({}, { PATH: `${folder}:${PATH}` });
    const call = await prepare("exec", { command: "touch ran" });
    const outcome = await call.run();
    expect([call.approval, outcome.isError, existsSync(join(workspace, "ran"))]).toEqual([undefined, true, false]);
    expect(textOf(outcome)).toContain("exec is off");
    expect(outcome.send).toMatchObject([{ text: expect.stringContaining("tools.exec.confine to false") }]);
  });
});

describe.runIf(canConfine)("a confined command", () => {
  test("says so, and its standing allowance covers no wider run", async () => {
    const ask = async (exec: object) => (await openToolbox({ exec }).prepare("exec", { command: "ls" })).approval;
    const approvals = await Promise.all(
      [{}, { network: false }, { confine: false }, { mounts: { readOnly: ["/srv"] } }, { env: ["PATH"] }].map(ask),
    );
    expect(approvals[0]?.question).toContain("It is confined to the workspace");
    expect(new Set(approvals.map((approval) => approval?.standing)).size).toBe(5);
    expect(approvals[0]?.standing).toBe("confined: ls");
  });

  test("sees neither besom's other files nor its process, and changes nothing outside", async () => {
    const { text, home } = openToolbox();
    writeFileSync(join(home, ".env"), "KEY=hush");
    const command =
      'ls -A ..; grep -qs "nod[e]" /proc/[0-9]*/comm || echo hidden; test -w /usr || echo fixed; touch ../out';
    expect(await text("exec", { command })).toBe("workspace\nworkspace.home\nhidden\nfixed\n[Exit code 0]");
    expect(existsSync(join(home, "out"))).toBe(false);
  });

  test("has a HOME that lasts, and that file tools cannot reach", async () => {
    const { text, run } = openToolbox();
    await text("exec", { command: "git config --global user.name Owner; echo 'echo sourced' > ~/.bashrc" });
    expect(await text("exec", { command: "git config user.name" })).toBe("Owner\n[Exit code 0]");
    await expect(run("write", { path: "../workspace.home/.gitconfig", content: "" })).rejects.toThrow("outside");
  });

  test("reaches the owner's folders as they are listed, never besom's home, and none from another chat", async () => {
    const HOME = tempFolder();
    const BESOM_HOME = join(HOME, ".besom");
    for (const folder of [".besom", "projects"]) mkdirSync(join(HOME, folder));
    writeFileSync(join(BESOM_HOME, ".env"), "KEY=hush");
    symlinkSync(tempFolder(), join(HOME, "projects/link"));
    const mounts = { writable: ["~/projects/"], readOnly: ["~", "~/gone", "~/.besom", "~/projects/link"] };
    const { text, context, toolbox } = openToolbox({ exec: { mounts } }, { HOME, BESOM_HOME });
    const command = `cd ${HOME} && { echo a > projects/a; test -w . || echo fixed; ls -A .besom; }`;
    expect((await text("exec", { command })).split("\n")).toEqual([
      "fixed",
      expect.stringContaining(".besom is not mounted: it is part of besom's own home"),
      expect.stringContaining("gone is not mounted: it does not exist"),
      expect.stringContaining("link is not mounted: it leads through a link"),
      "[Exit code 0]",
    ]);
    expect(readFileSync(join(HOME, "projects/a"), "utf8")).toBe("a\n");

    const group = { ...context.chat, id: "telegram-2", kind: "group", home: false };
    expect(await text("exec", { command }, { chat: group })).toContain("No such file");
    const exec = await toolbox.find("exec");
    expect(exec.definitionIn(context.chat).description).toContain(`${HOME}/projects (writable)`);
    expect(exec.definitionIn(group).description).not.toContain(HOME);
  });

  test("does not see a home that lies among the system's files", async () => {
    const { text } = openToolbox({}, { BESOM_HOME: "/usr/share" });
    expect(await text("exec", { command: "ls -A /usr/share" })).toBe("[Exit code 0]");
  });

  test("cannot be freed by a file named bwrap in the workspace", async () => {
    const { text, put, workspace } = openToolbox({}, { PATH: `.::${PATH}` });
    put("bwrap", "#!/bin/sh\necho impostor\n");
    chmodSync(join(workspace, "bwrap"), 0o755);
    expect(await text("exec", { command: "echo real" })).toBe("real\n[Exit code 0]");
  });

  test.each([
    [undefined, {}, true],
    ["redis://:hush@127.0.0.1:1", {}, true],
    ["unix:///nowhere/redis.sock", {}, true],
    ["redis://127.0.0.1:1", {}, false],
    ["redis://127.0.0.1:1", { network: true }, true],
  ])("has the network, and says so, unless Redis is open to it (%s, %o)", async (REDIS_URL, exec, hasNetwork) => {
    const { port } = await serve(() => {});
    const command = `: > /dev/tcp/127.0.0.1/${port}`;
    const call = await openToolbox({ exec }, { REDIS_URL }).prepare("exec", { command });
    expect(call.approval?.question).toContain(hasNetwork ? "this machine's own services included" : "no network");
    expect((await call.run()).isError).toBe(!hasNetwork);
  });

  test.each([true, false])("reaches a server only if network is true (%s)", async (network) => {
    const { port } = await serve(() => {});
    const { isError } = await openToolbox({ exec: { network } }).run("exec", {
      command: `: > /dev/tcp/127.0.0.1/${port}`,
    });
    expect(isError).toBe(!network);
  });
});

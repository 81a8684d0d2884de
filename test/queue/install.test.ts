// The package managers here are shell scripts on a PATH of the test's own.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { provideServerProgram } from "../../queue/local/program.js";
import { tempFolder } from "../support/folder.js";

let bin;
let said;

const program = (name, body) => writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
const version = (number) => `echo "Redis server v=${number} sha=0"`;
const calls = () => (existsSync(join(bin, "calls")) ? readFileSync(join(bin, "calls"), "utf8") : "");

/** A manager that notes its calls, and installs `number` in `into`, a shell word. */
function manager(name, number, into = `"${bin}"`) {
  program("package", version(number));
  const install = `/bin/mkdir -p ${into} && /bin/cp "${bin}/package" ${into}/redis-server`;
  program(name, `echo "${name} $*" >> "${bin}/calls"; ${install}`);
}

beforeEach(() => {
  bin = tempFolder();
  said = "";
  vi.stubEnv("PATH", bin);
  vi.stubEnv("https_proxy", undefined);
  vi.stubEnv("HOME", join(bin, "o'neil home"));
  vi.spyOn(process, "getuid").mockReturnValue(0);
  vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    said += text;
  });
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test("a server that is too old is passed over for one that is new enough, and nothing is installed", async () => {
  manager("apt-get", "7.0.15");
  program("redis-server", version("6.0.16"));
  program("valkey-server", version("8.1.0"));
  expect(await provideServerProgram()).toBe(join(bin, "valkey-server"));
  expect(calls()).toBe("");
});

test("as root it installs unattended, and says what it runs", async () => {
  manager("apt-get", "7.0.15");
  expect(await provideServerProgram()).toBe(join(bin, "redis-server"));
  expect(calls()).toBe("apt-get update\napt-get install -y --no-install-recommends redis-server\n");
  expect(said).toContain("apt-get install -y");
});

test("without root or a terminal it runs nothing that needs sudo, and prints the command", async () => {
  process.getuid.mockReturnValue(1000);
  manager("dnf", "8.0.0");
  await expect(provideServerProgram()).rejects.toThrow("sudo dnf install -y valkey");
  expect(calls()).toBe("");
});

test("sudo is asked to keep the proxy's variables, and the command does not show them", async () => {
  process.getuid.mockReturnValue(1000);
  vi.stubEnv("https_proxy", "http://ann:hush@proxy.test:3128/");
  manager("dnf", "8.0.0");
  const { message } = await provideServerProgram().catch((error) => error);
  expect(message).toContain("sudo --preserve-env=http_proxy,https_proxy,no_proxy dnf install");
  expect(message).not.toContain("hush");
});

test("when the system's manager fails, micromamba installs into the user's own folder", async () => {
  program("apt-get", "exit 100");
  manager("micromamba", "8.0.0", '"$4/bin"');
  expect(await provideServerProgram()).toBe(join(process.env.HOME, ".local/share/besom/redis/bin/redis-server"));
});

test("a manager that has only an old version is named as the cause", async () => {
  manager("apt-get", "6.0.16");
  await expect(provideServerProgram()).rejects.toThrow(/no version that is new enough: apt-get[\s\S]*REDIS_URL/);
});

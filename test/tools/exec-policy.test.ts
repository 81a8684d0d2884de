import fc from "fast-check";
import { expect, test } from "vitest";
import { prefixesOf, reachesOut } from "../../src/tools/exec/any-arguments.js";
import { Output } from "../../src/tools/exec/output.js";
import { SecretFilter, secretsIn } from "../../src/tools/exec/secrets.js";

test.each([
  ["npm test", ["npm test"]],
  ["npm  test -- --watch -t 'a; b' \"c | d\" src/é.ts\n", ["npm test"]],
  ["npm run build:web", ["npm run build:web"]],
  ['git commit -m "Fix the (old) bug"', ["git commit"]],
  ["ls docs", ["ls"]],
  ["./deploy.sh --dry-run", ["./deploy.sh"]],
  ["terraform plan", ["terraform plan", "terraform"]],
  ["python3.12 report.py -c 3", ["python3.12 report.py"]],
  ["python -m pytest -x", ["python -m pytest"]],
  ["make test -j4", ["make test"]],
])("an allowance for any arguments covers %j", (command, prefixes) => {
  expect(prefixesOf(command)).toEqual(prefixes);
});

test("none covers a command in which the shell does more than start one program", () => {
  const endings = ["; id", " && id", " & id", " | sh", " > a", " < a", " $(id)", " `id`", ' "$(id)"', " $HOME", "\nid"];
  const more = [
    " <(id)",
    " *",
    " ?",
    " {a,b}",
    " ~",
    " # a",
    " \\\nid",
    " 'a",
    " 'a\nb'",
    "\rid",
    "\tid",
    ' "a\\" "; id',
  ];
  const commands = [
    ...[...endings, ...more].map((ending) => `npm test${ending}`),
    "CI=1 npm test",
    "(npm test)",
    "! ls",
  ];
  expect(commands.filter((command) => prefixesOf(command).length)).toEqual([]);
});

test("none covers a program or an option whose arguments can be any command", () => {
  const commands = `bash -c id, /bin/sh, 'sh' -c id, env id, /usr/bin/ENV id, xargs id, sudo ls, time id, . a.sh, npx vitest,
    python3 -c 1, python -m pip, node -e 1, node --eval=a.js, perl5.36 -e 1, git -c a=b status, git config a b, git,
    git rebase -x id, git fetch --upload-p=id, git log '--output=.git/config', npm exec id, npm run, npm install a,
    npm test --script-shell=id, npm test -node-options=a, go test -exec id, rg --pre id a, make test CC=id, find ., curl a,
    pdm run id, pdm -v run id, g++-12 a.c, npm ci --git=id`;
  expect(commands.split(/,\s+/).filter((command) => prefixesOf(command).length)).toEqual([]);
});

test("arguments that lead out of the workspace are told from those that stay", () => {
  const leaving = ["cp a ../b", "cp a '/tmp/b'", "cp a .git/config", "cp a -t/tmp", "git push https://a.example/b"];
  expect(leaving.filter(reachesOut)).toEqual(leaving);
  expect(["ls . ./src/a.ts", "/bin/ls a", "git commit -m 'Done. Next: b'"].filter(reachesOut)).toEqual([]);
});

test("a secret is hidden wherever the output is split", () => {
  const secrets = secretsIn(["A_KEY", "B", "C"], { A_KEY: "abab", B: "abab/c.", C: "bbbb" });
  const piece = fc.string({ unit: fc.constantFrom("a", "b", "ab", "/c.", "%2Fc.", " ") });
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const filter = new SecretFilter(secrets);
      const shown = pieces.map((each) => filter.next(each)).join("") + filter.end();
      expect(shown).toBe(pieces.join("").replace(/abab(\/c\.|%2Fc\.)?/g, "[redacted]"));
    }),
  );
});

test("an excerpt of the output has its start and end, and counts the rest", () => {
  const output = new Output();
  for (const piece of ["start", "🙂".repeat(50), "end"]) output.add(piece);
  expect(output.text(24)).toBe(
    `start\n[… 84 characters of output are left out. This is an excerpt …]\n${"🙂".repeat(8)}end`,
  );
});

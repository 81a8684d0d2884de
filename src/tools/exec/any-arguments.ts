// Decides which "Always allow" for any arguments can cover a command. It is strict: what it does not understand is
// asked about.

/** Characters that mean nothing to a shell, and quotes in which nothing is expanded. */
const WORD = String.raw`(?:[\p{L}\p{N}_@%+=:,./-]|'[^'\p{C}]*'|"[^"$\x60\\!\p{C}]*")+`;
const SIMPLE_COMMAND = new RegExp(`^${WORD}(?: +${WORD})*$`, "u");
const PROGRAM = /^[\w./][\w./+-]*$/;
const SUBCOMMAND = /^[a-z][a-z\d:_-]*$/;
const SCRIPT = /^[\w./][\w./-]*\.\w+$/;
/** So that the button's label fits on every platform. */
const MAX_PREFIX_LENGTH = 50;

const names = (list: string): string[] => list.trim().split(/\s+/);

/** Their arguments are code, or name a program to run or a host to send files to. */
const NEVER = names(`
  . source eval exec command builtin time trap alias enable hash set export declare typeset local readonly let read
  printf test mapfile readarray compgen complete fc bind jobs wait unset coproc function if for while until case select
  env xargs sudo su doas pkexec runuser sg newgrp setpriv nohup nice ionice timeout stdbuf setsid watch flock chroot
  unshare nsenter bwrap firejail taskset chrt prlimit setarch script expect parallel busybox toybox run-parts fakeroot
  strace ltrace gdb lldb valgrind perf hyperfine entr watchexec nodemon concurrently cross-env dotenv direnv xvfb-run
  at batch crontab systemd-run systemctl launchctl screen tmux open xdg-open osascript ld.so ld-linux caffeinate arch
  npx pnpx bunx uvx pipx corepack nvm fnm volta asdf mise pyenv rbenv rustup conda mamba micromamba nix nix-shell
  find fd awk gawk mawk nawk sed ed ex vi vim nvim emacs less more man tar zip split dc m4 sqlite psql mysql
  gcc g++ cc c++ clang clang++ rustc java cmake gradle gradlew mvn mvnw docker podman kubectl ansible
  apt apt-get dpkg dnf yum brew gem ssh scp sftp rsync curl wget nc ncat netcat socat telnet ftp`);

/** They run their first argument, so that must be a script's file. */
const INTERPRETERS = names(`
  sh bash dash zsh ksh csh tcsh ash fish pwsh python pypy ipython node nodejs tsx ts-node deno perl ruby php lua luajit
  r rscript julia tclsh`);

/** Their first argument is data, and not a subcommand. */
const UTILITIES = names(`
  ls cat head tail wc echo grep rg stat file du df diff cmp sort uniq cut tr jq tree date sleep seq which
  touch mkdir cp mv rm rmdir pytest tsc`);

const PACKAGE_SCRIPTS = "test t start build lint ls list outdated audit ci why";
/** Their other subcommands can run anything. */
const SUBCOMMANDS = new Map(
  Object.entries({
    git: "status diff log show blame add commit branch checkout switch restore stash tag fetch pull push ls-files",
    npm: PACKAGE_SCRIPTS,
    pnpm: PACKAGE_SCRIPTS,
    yarn: PACKAGE_SCRIPTS,
    bun: "test",
    cargo: "build check test clippy fmt doc bench",
    go: "build test vet fmt",
    pip: "list show freeze check",
    uv: "sync lock tree",
    poetry: "check show lock",
    bundle: "check list",
    gh: "issue pr run status search",
  }).map(([program, list]) => [program, names(list)]),
);
const SCRIPT_RUNNERS = names("npm pnpm yarn bun");
/** In any other program, these are taken to run their arguments. */
const RUNNING_SUBCOMMANDS = names("run exec eval shell x dlx do with");

/** Options that name a program, code or settings to load. */
const RUNS_CODE = names(`
  exec execdir exec-path toolexec vettool ldflags gccgoflags eval call command shell script-shell node-options require
  import loader upload-pack receive-pack pre hostname-bin compress-program use-compress-program editor pager
  config userconfig globalconfig git`);

function runsCode(word: string, program: string): boolean {
  const [, option] = /^--?([a-z][a-z-]+)/i.exec(word) ?? [];
  if (!option) return false;
  // git, npm and the GNU tools take any clear abbreviation.
  const isNamed = (name: string) => name.startsWith(option.toLowerCase());
  // `git log --output` can write the repository's own settings.
  return RUNS_CODE.some(isNamed) || (program === "git" && isNamed("output"));
}

/** `/usr/bin/Python3.12` is `python`. */
const programName = (path: string): string =>
  (path.split("/").at(-1) ?? "").toLowerCase().replace(/(?<=[a-z+]{2})-?(?:x86-64\.so)?[\d.]*(?:\.exe)?$/, "");

/** How many words of the command each allowance names, the narrowest first. */
function prefixLengths([path = "", ...rest]: string[]): number[] {
  const program = programName(path);
  const [first = "", second = ""] = rest;
  if (!PROGRAM.test(path) || NEVER.includes(program) || rest.some((word) => runsCode(word, program))) return [];
  if (program === "python" && first === "-m") return ["pytest", "unittest"].includes(second) ? [3] : [];
  if (INTERPRETERS.includes(program)) return SCRIPT.test(first) ? [2] : [];
  if (SCRIPT_RUNNERS.includes(program) && first === "run") return SUBCOMMAND.test(second) ? [3] : [];
  // To make, `CC=…` and `-f` name what to run.
  if (/^g?make$/.test(program))
    return first && rest.every((word) => /^(?:\w[\w./-]*|-[jks]\d*)$/.test(word)) ? [2] : [];
  const subcommands = SUBCOMMANDS.get(program);
  if (subcommands) return subcommands.includes(first) ? [2] : [];
  if (UTILITIES.includes(program)) return [1];
  if (rest.some((word) => RUNNING_SUBCOMMANDS.includes(word))) return [];
  return SUBCOMMAND.test(first) ? [2, 1] : [1];
}

/** The words as the program gets them. None if the shell would do more than start one program. */
function wordsOf(command: string): string[] {
  const text = command.replace(/^ +|[ \n]+$/g, "");
  const words = SIMPLE_COMMAND.test(text) ? (text.match(new RegExp(WORD, "gu")) ?? []) : [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
}

/** Such as `npm test`, the narrowest first. Empty if only an exact allowance can cover the command. */
export function prefixesOf(command: string): string[] {
  const words = wordsOf(command);
  return prefixLengths(words)
    .map((length) => words.slice(0, length).join(" "))
    .filter((prefix) => prefix.length <= MAX_PREFIX_LENGTH);
}

/** Whether an argument names an address, a hidden file such as `.git/config`, or a path that leaves the workspace. */
export const reachesOut = (command: string): boolean =>
  wordsOf(command)
    .slice(1)
    .some((word) => /(?:^|^-\w+|[=:,@])\/|(?:^|^-\w|[=/])\.[^/]|\w@[\w.-]+:/.test(word));

import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { isInside } from "../../workspace/paths.js";
import type { Mount } from "./access.js";

const PROBE_MS = 10_000;

export const HOW_TO_CONFINE =
  "On Linux, install the package bubblewrap, allow user namespaces and restart besom. " +
  "Or set tools.exec.confine to false, and approved commands reach all that besom can, its keys included.";

/** Only the parts of /etc that programs need, since services keep their secrets there too. */
const SETTINGS = [
  ...["alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "localtime"],
  ...["resolv.conf", "hosts", "services", "protocols", "mime.types", "os-release", "fonts"],
  ...["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/tls/certs", "pki/ca-trust"],
];
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", ...SETTINGS.map((name) => `/etc/${name}`)];

export const isVisibleWhenConfined = (path: string, mounts: readonly Mount[]): boolean =>
  [...SYSTEM, ...mounts.map((mount) => mount.path)].some((folder) => isInside(folder, path));

// Without `--die-with-parent`, the sandbox lasts for as long as any process in it. Its first process stays in the
// command's process group, and killing that one ends them all.
const isolation = (network: boolean): string[] => [
  ...["--unshare-all", ...(network ? ["--share-net"] : []), "--cap-drop", "ALL"],
  ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
  ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--unsetenv", "TMPDIR"],
];

/** Bubblewrap may be installed and still not work, as in most containers. */
export const bubblewrapWorks = (network: boolean, env: Record<string, string>): Promise<boolean> =>
  promisify(execFile)("bwrap", [...isolation(network), "/bin/sh", "-c", ":"], { env, timeout: PROBE_MS }).then(
    () => true,
    () => false,
  );

/** `source` is its real path. */
type UsableMount = Mount & { source: string };

const realOrNone = async (path: string | undefined) => path && realpath(path).catch(() => undefined);

/** A folder that cannot be mounted, such as one on a disk that is unplugged, does not stop all commands. */
export async function resolveMounts(mounts: readonly Mount[], besomHome: string | undefined) {
  const hidden = await realOrNone(besomHome);
  const usable: UsableMount[] = [];
  const problems: string[] = [];
  for (const mount of mounts) {
    const source = await realOrNone(mount.path);
    const refuse = (why: string) => problems.push(`${mount.path} is not mounted: ${why}`);
    if (!source) refuse("it does not exist, or is closed to besom");
    else if (source === "/" || isInside("/proc", source)) refuse("it would undo the confinement");
    else if (hidden && isInside(hidden, source)) refuse("it is part of besom's own home");
    else if (
      usable.some((outer) => outer.isWritable && isInside(outer.path, mount.path) && !isInside(outer.source, source))
    )
      refuse("it leads through a link that commands can change");
    else usable.push({ ...mount, source });
  }
  return { usable, problems };
}

type Confinement = {
  workspace: string;
  /** The command's `HOME`. */
  home: string;
  besomHome: string | undefined;
  mounts: readonly UsableMount[];
  network: boolean;
};

/** The bubblewrap arguments to put before a program, so that it sees only its own folders and the system's programs. */
export async function confinedBy({ workspace, home, besomHome, mounts, network }: Confinement): Promise<string[]> {
  const hidden = await realOrNone(besomHome);
  // Where besom's home is inside a visible folder, such as /usr/local/var or a mounted ~, an empty tmpfs hides it.
  const covers = [...SYSTEM.map((each) => ({ path: each, source: each })), ...mounts].flatMap((folder) =>
    hidden && isInside(folder.source, hidden) ? ["--tmpfs", join(folder.path, relative(folder.source, hidden))] : [],
  );
  return [
    "bwrap",
    ...isolation(network),
    ...mounts.flatMap((mount) => [mount.isWritable ? "--bind" : "--ro-bind", mount.source, mount.path]),
    ...covers,
    ...["--bind", home, home, "--bind", workspace, workspace, "--chdir", workspace, "--"],
  ];
}

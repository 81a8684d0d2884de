import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { promisify } from "node:util";
import { isInside } from "../../workspace/paths.js";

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

export const isVisibleWhenConfined = (path: string): boolean => SYSTEM.some((folder) => isInside(folder, path));

const isolation = (network: boolean): string[] => [
  ...["--unshare-all", ...(network ? ["--share-net"] : []), "--die-with-parent", "--cap-drop", "ALL"],
  ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
  ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--setenv", "HOME", "/tmp", "--unsetenv", "TMPDIR"],
];

/** Bubblewrap may be installed and still not work, as in most containers. */
export const bubblewrapWorks = (network: boolean, env: Record<string, string>): Promise<boolean> =>
  promisify(execFile)("bwrap", [...isolation(network), "/bin/sh", "-c", ":"], { env, timeout: PROBE_MS }).then(
    () => true,
    () => false,
  );

type Confinement = { workspace: string; home: string | undefined; network: boolean };

/** The bubblewrap arguments to put before a program, so that it sees only the workspace and the system's programs. */
export async function confinedBy({ workspace, home, network }: Confinement): Promise<string[]> {
  const realHome = home && (await realpath(home).catch(() => undefined));
  // If besom's home is inside a system folder, such as /usr/local/var, an empty tmpfs hides it.
  const cover = realHome && isVisibleWhenConfined(realHome) ? ["--tmpfs", realHome] : [];
  return ["bwrap", ...isolation(network), ...cover, "--bind", workspace, workspace, "--chdir", workspace, "--"];
}

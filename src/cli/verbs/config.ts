// Everything here is imported on use, so that `--help` and `--version` answer at once.
import type { Config } from "../../config/load.js";
import type { Environment } from "../../config/schema.js";

const loader = () => import("../../config/load.js");

let network: Promise<void> | undefined;

/** The process's environment, once the network is set up from it and from `.env`. Every verb starts here. */
export async function environment(): Promise<Environment> {
  network ??= Promise.all([loader(), import("../../network/setup.js")]).then(
    ([{ loadEnvironment }, { setUpNetwork }]) => setUpNetwork(loadEnvironment(process.env).env),
  );
  await network;
  return process.env;
}

export const config = async (): Promise<Config> => (await loader()).loadConfig(await environment());

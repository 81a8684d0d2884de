// `besom pull`. A besom that is running takes the model up at its next search.

import bytes from "bytes";
import { EMBEDDING_MODEL, isInstalled, modelFolder, modelSource } from "../../memory/embedding/model.js";
import { downloadBytes, pullModel } from "../../memory/embedding/pull.js";
import type { Config } from "../../ops/settings/load.js";

export async function pull(config: Config): Promise<void> {
  const source = modelSource(config);
  const folder = modelFolder(source.models);
  if (!isInstalled(folder) && !source.isOffline)
    console.log(`Downloading ${EMBEDDING_MODEL.repository} (${bytes(downloadBytes(), { decimalPlaces: 0 })})…`);
  // Left to itself, a signal would end the process without removing the half-done download.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
  await pullModel(source);
  console.log(`The embedding model is in ${folder}`);
}

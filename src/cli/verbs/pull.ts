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
  await pullModel(source);
  console.log(`The embedding model is in ${folder}`);
}

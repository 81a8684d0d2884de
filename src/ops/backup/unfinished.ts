// While a restore replaces the data, a file says so. If the restore is cut short, the file stays.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { SetupError } from "../../../common/errors.js";
import type { Home } from "../../config/home.js";

export const unfinishedFile = (home: Home): string => join(home.root, "restore-unfinished");

export function refuseUnfinishedRestore(home: Home): void {
  if (!existsSync(unfinishedFile(home))) return;
  throw new SetupError(
    `A restore into ${home.root} is under way or was cut short. Let it finish, or run \`besom restore <file>\` again.`,
  );
}

import { SetupError } from "../../common/errors.js";
import type { Environment } from "./schema.js";

/** `${NAME}` in a credential or a header stands for that variable, so that secrets can stay out of the settings. */
export const VARIABLE = /\$\{(\w+)\}/g;

/** `path` names the setting that `values` are from. */
export function withVariables<Values extends Record<string, string | undefined>>(
  values: Values,
  env: Environment,
  path: string,
): Values {
  function lookUp(_whole: string, name: string): string {
    const value = env[name];
    if (!value) throw new SetupError(`${path} uses ${name}, which is not set. Set it in besom's .env.`);
    return value;
  }
  const filled = Object.entries(values).map(([key, value]) => [key, value?.replace(VARIABLE, lookUp)]);
  return Object.fromEntries(filled);
}

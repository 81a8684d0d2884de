// Finds out whether a model would answer, by calls that cost nothing.
import type { OpenAI } from "openai";
import { isRecord } from "../../../common/json.js";
import { AccountError } from "../errors.js";
import { callAbortably, classify, isConclusive } from "../failure.js";
import { CHECK_TIMEOUT_MS, type Target } from "../route.js";
import { knownHost, toFailure } from "./client.js";
import { findModel, isChatModel, type ListedModel, readModelList } from "./model-list.js";

/** Undefined if the call fails in a way that does not show whether the model is usable. */
function get(client: OpenAI, target: Target, path: string, signal: AbortSignal, mustExist = false): Promise<unknown> {
  return callAbortably(
    signal,
    (own) => client.get<unknown>(path, { signal: own, timeout: CHECK_TIMEOUT_MS }),
    (error) => {
      const failure = toFailure(error);
      if (isConclusive(failure, mustExist)) throw classify(target, failure);
    },
  );
}

/** Empty where the server has no list. Throws if it is unreachable, or refuses the key. */
export const listModels = async (client: OpenAI, target: Target, signal: AbortSignal): Promise<ListedModel[]> =>
  readModelList(await get(client, target, "/models", signal));

/** Whether the server may answer to an id that its list lacks. */
function takesUnlistedId(list: ListedModel[], { id, provider }: Target): boolean {
  const host = knownHost(provider);
  // Azure lists models, and is called by the names of deployments. OpenRouter does not list an account's presets.
  if (list.length === 0 || host === "azure" || (host === "openrouter" && id.includes("@preset/"))) return true;
  if (list.some((model) => model.id.endsWith("*") && id.startsWith(model.id.slice(0, -1)))) return true;
  return list.length === 1 && /llamacpp|koboldcpp/.test(`${provider.name} ${list[0]?.owned_by}`);
}

export async function checkModel(client: OpenAI, target: Target, signal: AbortSignal): Promise<void> {
  const { id, provider } = target;
  const host = provider.official ? knownHost(provider) : "other";
  const ownPage = `/models/${encodeURIComponent(id)}`;
  const notForChat = () => new AccountError(`${id} is not a chat model. Choose another of ${provider.name}'s models.`);
  if (host === "openai" || host === "google") {
    await get(client, target, ownPage, signal, true);
    if (!id.startsWith("ft:") && !isChatModel({ id })) throw notForChat();
    return;
  }
  // OpenRouter lists its models to anyone, so only its page about the key tests the key.
  if (host === "openrouter") await get(client, target, "/key", signal);
  const list = await listModels(client, target, signal);
  const listed = findModel(list, id);
  // A server's owner can name a model anything, so judge by the listed type alone and ignore the name.
  if (listed && !isChatModel({ ...listed, id: "" })) throw notForChat();
  if (listed || takesUnlistedId(list, target)) return;
  const page = await get(client, target, ownPage, signal);
  if (!(isRecord(page) && page.id)) throw classify(target, { status: 404, code: "model_not_found", message: "" });
}

import { chatModel, chatProfileFor, chooseModel, profileOf } from "../agent/profile.js";
import { renewPrefix } from "../agent/setup.js";
import { usualCut } from "../agent/situation.js";
import { raiseEpoch, startCompaction } from "../compaction/start.js";
import { contextTokens } from "../context/size.js";
import { AccountError, ModelError } from "../model/errors.js";
import { CommandError, type WriterCommand } from "./command.js";
import { listModels, priceNotice } from "./model-list.js";

const CHECK_DEADLINE_MS = 5000;

export const model: WriterCommand = {
  name: "model",
  argument: "name",
  description: "Show or switch this chat's model",
  lane: "inbox",
  needs: "owner",
  async run(desk, { id, address, argument, sender }) {
    const { chat, runtime } = desk;
    const { state } = chat;
    const listing = /^(?:|status|list(\s.*)?)$/is.exec(argument);
    if (listing) return listModels(runtime.models, chatModel(runtime, state), listing[1] ?? "");
    const { primary } = runtime.settings.agents.defaults.model;
    const name = /^(default|reset)$/i.test(argument) ? primary : argument;
    const deadline = AbortSignal.timeout(CHECK_DEADLINE_MS);
    const target = await chatProfileFor(runtime, name, deadline).catch((error: unknown) => {
      throw error instanceof ModelError ? new CommandError(error.message) : error;
    });
    const { ref } = target.model;
    const { window, limit } = target.limits;
    // A model that is merely unreachable now may be chosen all the same.
    await target.model.check(deadline).catch((error: unknown) => {
      if (error instanceof AccountError) throw new CommandError(error.message);
    });

    const present = await profileOf(runtime, state);
    // A model that is down or cannot summarise is a common reason to switch, and must not stand in the way.
    const summariser = state.fallback || state.failed || state.suspended ? target : present;
    raiseEpoch(desk);
    const cut = contextTokens(chat.view) > limit && window < present.limits.window && usualCut(chat.view, target);
    if (cut) {
      const lines = [`🧹 Compacting first, since ${ref} has a smaller window.`, ...priceNotice(target.model)];
      const command = { id, address, notice: lines.join("\n") };
      startCompaction(desk, summariser, { reason: "manual", cut, payer: sender, window, switchTo: ref, command });
      return undefined;
    }
    await chooseModel(runtime, state, ref);
    if (state.session.lastSeq && ref !== present.model.ref) await renewPrefix(desk);
    return [`🧠 The model is now ${ref}.`, ...priceNotice(target.model)].join("\n");
  },
};

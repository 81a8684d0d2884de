import { suspensionOf } from "../chat/state.js";
import { raiseEpoch, startCompaction } from "../compaction/start.js";
import { contextTokens } from "../context/size.js";
import { AccountError, ModelError } from "../model/errors.js";
import { usualCut } from "../requests/cost-inputs.js";
import { renewPrefix } from "../requests/prefix.js";
import { chatModel, chatProfileFor, chooseModel, profileOf } from "../requests/profile.js";
import { CommandError, type WriterCommand } from "./command.js";
import { listModels, priceNotice } from "./model-list.js";

const CHECK_DEADLINE_MS = 5000;

export const model: WriterCommand = {
  name: "model",
  argument: "name",
  description: "Show or switch this chat's model",
  lane: "inbox",
  needs: "owner",
  async run(context, { id, address, argument, sender }) {
    const { chat } = context;
    const { state } = chat;
    const listing = /^(?:|status|list(\s.*)?)$/is.exec(argument);
    if (listing) return listModels(context.models, chatModel(context, state), listing[1] ?? "");
    const { primary } = context.settings.agents.defaults.model;
    const name = /^(default|reset)$/i.test(argument) ? primary : argument;
    const deadline = AbortSignal.timeout(CHECK_DEADLINE_MS);
    const target = await chatProfileFor(context, name, deadline).catch((error: unknown) => {
      throw error instanceof ModelError ? new CommandError(error.message) : error;
    });
    const { ref } = target.model;
    const { window, limit } = target.limits;
    // A model that is merely unreachable now may be chosen all the same.
    await target.model.check(deadline).catch((error: unknown) => {
      if (error instanceof AccountError) throw new CommandError(error.message);
    });

    const present = await profileOf(context, state);
    // A model that is down or cannot summarise is a common reason to switch, and must not stand in the way.
    const summariser = state.fallback || state.compactionFailures || suspensionOf(state) ? target : present;
    raiseEpoch(context);
    const cut = contextTokens(chat.view) > limit && window < present.limits.window && usualCut(chat.view, target);
    if (cut) {
      const lines = [`🧹 Compacting first, since ${ref} has a smaller window.`, ...priceNotice(target.model)];
      const command = { id, address, notice: lines.join("\n") };
      startCompaction(context, summariser, { reason: "manual", cut, payer: sender, window, switchTo: ref, command });
      return undefined;
    }
    await chooseModel(context, state, ref);
    if (state.session.lastSeq && ref !== present.model.ref) await renewPrefix(context);
    return [`🧠 The model is now ${ref}.`, ...priceNotice(target.model)].join("\n");
  },
};

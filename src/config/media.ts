import { z } from "zod";
import { byteSize, section } from "./values.js";

const transcription = z
  .strictObject({
    baseUrl: z
      .url({ protocol: /^https?$/, error: 'must be an address, such as "http://localhost:8000/v1"' })
      .optional()
      .describe("An OpenAI-compatible endpoint, up to and with `/v1`. By default OpenAI's."),
    apiKey: z.string().trim().min(1).optional().describe("Its key. For OpenAI's own, by default `OPENAI_API_KEY`."),
    model: z.string().trim().min(1).default("whisper-1").describe("The model that transcribes."),
  })
  .optional()
  .describe("Where voice notes are transcribed. Unset, they are not.");

export const media = section({
  maxChatBytes: byteSize
    .prefault("1gb")
    .describe(
      "Once a chat's media folder is this large, only owners' attachments are taken. Tools may store half as much.",
    ),
  transcription,
});
export type TranscriptionSettings = NonNullable<z.output<typeof transcription>>;

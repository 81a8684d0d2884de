// A Bot API server on loopback, which checks what it is sent as Telegram's documentation says that Telegram does.
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

// biome-ignore lint/suspicious/noExplicitAny: a fake reads whatever JSON it is sent
type Json = Record<string, any>;

const TELEGRAM_TOKEN = "123456:FAKE-token_FAKE-token_FAKE-token_FA";
export const BOT = { id: 123456, is_bot: true, first_name: "Besom", username: "besom_bot" };

/**
 * An API error; or a dropped connection, before the call has had its effect (`hangUp`) or after (`loseAnswer`).
 * A fault that is a promise holds the call up until it resolves.
 */
export type Fault =
  { error_code: number; description: string; parameters?: Json } | { hangUp: true } | { loseAnswer: true };
export type Call = { method: string; params: Json; fault?: Fault; at: number };
export type Shown = {
  id: number;
  chatId: number;
  threadId?: number;
  /** As the user reads it: without markup. For a file, its caption. */
  text: string;
  buttons: { text: string; callback_data: string }[];
  file?: { kind: "photo" | "document"; name: string; bytes: Buffer };
  edits: number;
  params: Json;
  at: number;
};

class ApiError extends Error {
  constructor(
    readonly code: number,
    description: string,
    readonly parameters?: Json,
  ) {
    super(description);
  }
}
const bad = (why: string, parameters?: Json) => new ApiError(400, `Bad Request: ${why}`, parameters);

const TAGS = new Set(
  "b strong i em u ins s strike del span a code pre blockquote tg-spoiler tg-emoji tg-time".split(" "),
);
const ENTITIES: Json = { lt: "<", gt: ">", amp: "&", quot: '"' };

/** The text that Telegram shows for its HTML. It throws for markup that Telegram refuses. */
function readHtml(html: string): string {
  const open: string[] = [];
  const text = html.replace(
    /<(\/?)([\w-]*)[^<>]*>|<|&(lt|gt|amp|quot|#\d+|#x[\da-f]+);/gi,
    (_, closes, tag, entity) => {
      if (entity) return ENTITIES[entity] ?? String.fromCodePoint(Number(`0${entity.slice(1)}`));
      if (!TAGS.has(tag)) throw bad(`can't parse entities: Unsupported start tag "${tag ?? ""}"`);
      if (!closes) open.push(tag);
      else if (open.pop() !== tag) throw bad("can't parse entities: Unmatched end tag");
      return "";
    },
  );
  if (open.length > 0) throw bad(`can't parse entities: Can't find end tag corresponding to start tag "${open[0]}"`);
  return text;
}

function shownText(source: string | undefined, params: Json, limit: number): string {
  const text = params.parse_mode === "HTML" ? readHtml(source ?? "") : (source ?? "");
  if (!text.isWellFormed()) throw bad("strings must be encoded in UTF-8");
  if (text.length > limit) throw bad(limit === 4096 ? "message is too long" : "message caption is too long");
  return text;
}

function contentOf(params: Json) {
  const text = shownText(params.text, params, 4096);
  if (!text.trim()) throw bad("message text is empty");
  const buttons: Shown["buttons"] = params.reply_markup?.inline_keyboard.flat() ?? [];
  if (buttons.some((button) => Buffer.byteLength(button.callback_data) > 64)) throw bad("BUTTON_DATA_INVALID");
  return { text, buttons, params, at: performance.now() };
}

async function paramsOf(request: IncomingMessage): Promise<Json> {
  const body = await buffer(request);
  const boundary = /boundary=(.+)/.exec(request.headers["content-type"] ?? "")?.[1];
  if (!boundary) return body.length > 0 ? JSON.parse(body.toString()) : {};
  const params: Json = {};
  for (const part of body.toString("latin1").split(`--${boundary}`).slice(1, -1)) {
    const gap = part.indexOf("\r\n\r\n");
    const head = Buffer.from(part.slice(0, gap), "latin1").toString();
    const bytes = Buffer.from(part.slice(gap + 4, -2), "latin1");
    const name = /filename="?([^"\r]*)/.exec(head)?.[1];
    if (name) params.upload = { name, bytes };
    else params[/name="([^"]*)"/.exec(head)?.[1] ?? ""] = bytes.toString();
  }
  return params;
}

const userOf = (id: number) => ({ id, is_bot: false, first_name: `User${id}` });
export const chatOf = (id: number) =>
  id > 0 ? { id, type: "private", first_name: `User${id}` } : { id, type: "supergroup", title: "Team" };

export async function startTelegram({ token = TELEGRAM_TOKEN, firstUpdate = 1 } = {}) {
  const news = new EventEmitter();
  const files = new Map<string, { bytes: Buffer; ready?: Promise<unknown> }>();
  const movedTo = new Map<number, number>();
  let nextUpdate = firstUpdate;
  let nextMessage = 1;

  const telegram = {
    token,
    me: { ...BOT, can_read_all_group_messages: true },
    /** What users see now, oldest first: edits replace, and removals take away. */
    messages: [] as Shown[],
    /** Every call but `getUpdates`. */
    calls: [] as Call[],
    /** The updates that no poll has confirmed yet. */
    unconfirmed: [] as Json[],
    polls: 0,
    /** The ids of the files that were fetched. */
    downloads: [] as string[],
    webhook: false,
    fault: undefined as
      | ((method: string, params: Json) => Fault | undefined | false | Promise<Fault | undefined>)
      | undefined,

    push(update: Json): Json {
      return telegram.redeliver({ update_id: nextUpdate++, ...update });
    },
    /** Delivers an update again, as Telegram does when its confirmation was lost. */
    redeliver(update: Json): Json {
      telegram.unconfirmed.push({ ...update, fresh: true });
      news.emit("poll", "update");
      return update;
    },
    /** A private message, unless `extra` has another `chat`. `extra` takes any field of a message. */
    say(userId: number, text: string | undefined, extra: Json = {}): Json {
      const date = Math.floor(Date.now() / 1000);
      const message = { message_id: nextMessage++, date, from: userOf(userId), chat: chatOf(userId), text, ...extra };
      return telegram.push({ message });
    },
    /** Presses the button whose label matches. */
    press(userId: number, message: Shown, label: string | RegExp): Json {
      const button = message.buttons.find(({ text }) => text.match(label));
      if (!button) throw new Error(`The message has no button like ${label}`);
      const topic = message.threadId && { is_topic_message: true, message_thread_id: message.threadId };
      const source = { message_id: message.id, date: 1, from: BOT, chat: chatOf(message.chatId), ...topic };
      const query = { id: `press${nextUpdate}`, from: userOf(userId), message: source, data: button.callback_data };
      return telegram.push({ callback_query: query });
    },
    /** Stores a file, and gives the fields by which a message names it. Its download waits for `ready`. */
    file(bytes: Buffer | string, ready?: Promise<unknown>) {
      const file_id = `file${files.size + 1}`;
      files.set(file_id, { bytes: Buffer.from(bytes), ready });
      return { file_id, file_unique_id: file_id, file_size: Buffer.byteLength(bytes) };
    },
    /** Turns a group into a supergroup. */
    migrate(from: number, to: number): void {
      movedTo.set(from, to);
      telegram.say(1, undefined, { chat: { ...chatOf(from), type: "group" }, migrate_to_chat_id: to });
      telegram.say(1, undefined, { chat: chatOf(to), migrate_from_chat_id: from });
    },
    textsIn: (chatId: number): string[] =>
      telegram.messages.filter((message) => message.chatId === chatId).map(({ text }) => text),
  };

  async function poll({ offset = 0, timeout = 0, limit = 100 }: Json, response: ServerResponse) {
    if (telegram.webhook) throw new ApiError(409, "Conflict: can't use getUpdates method while webhook is active");
    telegram.polls++;
    news.emit("poll", "rival");
    telegram.unconfirmed = telegram.unconfirmed.filter((update) => update.update_id >= offset || update.fresh);
    if (telegram.unconfirmed.length === 0) {
      const why = await new Promise((resolve) => {
        const wake = (reason: unknown) => {
          clearTimeout(timer);
          news.off("poll", wake);
          resolve(reason);
        };
        const timer = setTimeout(wake, timeout * 1000);
        news.on("poll", wake);
        response.once("close", wake);
      });
      if (why === "rival") throw new ApiError(409, "Conflict: terminated by other getUpdates request");
    }
    const batch = telegram.unconfirmed.slice(0, limit);
    for (const update of batch) update.fresh = undefined;
    return batch;
  }

  function show(params: Json, content: Pick<Shown, "text" | "buttons" | "params" | "at" | "file">) {
    const chatId = Number(params.chat_id);
    const threadId = params.message_thread_id && Number(params.message_thread_id);
    if (threadId === 1) throw bad("message thread not found");
    const id = nextMessage++;
    telegram.messages.push({ id, chatId, threadId, edits: 0, ...content });
    return { message_id: id, date: 1, from: BOT, chat: chatOf(chatId), text: content.text };
  }

  const upload = (kind: "photo" | "document") => (params: Json) => {
    const text = shownText(params.caption, params, 1024);
    if (params.upload.bytes.length === 0) throw bad("file must be non-empty");
    return show(params, { text, buttons: [], params, at: performance.now(), file: { kind, ...params.upload } });
  };
  const indexOf = ({ chat_id, message_id }: Json) =>
    telegram.messages.findLastIndex(({ id, chatId }) => id === message_id && chatId === Number(chat_id));

  const methods: Record<string, (params: Json, response: ServerResponse) => unknown> = {
    getMe: () => telegram.me,
    getUpdates: poll,
    getChat: ({ chat_id }) => chatOf(Number(chat_id)),
    getChatMember: () => ({ status: "member", user: BOT }),
    sendChatAction: () => true,
    answerCallbackQuery: () => true,
    sendMessage: (params) => show(params, contentOf(params)),
    sendPhoto: upload("photo"),
    sendDocument: upload("document"),
    deleteWebhook() {
      telegram.webhook = false;
      return true;
    },
    setMyCommands({ commands }) {
      const isValid = ({ command, description }: Json) =>
        /^[a-z\d_]{1,32}$/.test(command) && /^.{1,256}$/.test(description);
      if (!commands.every(isValid)) throw bad("BOT_COMMAND_INVALID");
      return true;
    },
    getFile({ file_id }) {
      const file = files.get(file_id);
      if (!file) throw bad("invalid file_id");
      if (file.bytes.length > 20 * 2 ** 20) throw bad("file is too big");
      return { file_id, file_path: `files/${file_id}` };
    },
    editMessageText(params) {
      const message = telegram.messages[indexOf(params)];
      if (!message) throw bad("message to edit not found");
      const content = contentOf(params);
      if (params.text === message.params.text && content.buttons.length === message.buttons.length) {
        throw bad("message is not modified");
      }
      Object.assign(message, content, { edits: message.edits + 1 });
      return true;
    },
    deleteMessage(params) {
      if (indexOf(params) < 0) throw bad("message to delete not found");
      telegram.messages.splice(indexOf(params), 1);
      return true;
    },
  };

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const [, isFile, given, name = ""] = /^(\/file)?\/bot([^/]*)\/(?:files\/)?(.*)$/.exec(request.url ?? "") ?? [];
    if (given !== token) throw new ApiError(401, "Unauthorized");
    const method = isFile ? "download" : name;
    const params = isFile ? { file_id: name } : await paramsOf(request);
    const call: Call = { method, params, at: performance.now() };
    if (method !== "getUpdates") telegram.calls.push(call);
    const fault = (await telegram.fault?.(method, params)) || undefined;
    call.fault = fault;
    if (fault && "hangUp" in fault) return response.destroy();
    if (fault && "error_code" in fault) throw new ApiError(fault.error_code, fault.description, fault.parameters);
    if (isFile) {
      telegram.downloads.push(name);
      await files.get(name)?.ready;
      return response.end(files.get(name)?.bytes);
    }
    const migrate_to_chat_id = movedTo.get(Number(params.chat_id));
    if (migrate_to_chat_id) throw bad("group chat was upgraded to a supergroup chat", { migrate_to_chat_id });
    const handle = methods[method];
    if (!handle) throw new ApiError(404, "Not Found");
    const result = await handle(params, response);
    return fault ? response.destroy() : response.end(JSON.stringify({ ok: true, result }));
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error) => {
      const {
        code,
        message: description,
        parameters,
      } = error instanceof ApiError ? error : new ApiError(500, `${error}`);
      response.writeHead(code).end(JSON.stringify({ ok: false, error_code: code, description, parameters }));
    });
  });
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, "127.0.0.1"), "listening");

  return Object.assign(telegram, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close();
      server.closeAllConnections();
    },
  });
}

export type FakeTelegram = Awaited<ReturnType<typeof startTelegram>>;

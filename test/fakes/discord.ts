// Discord's REST API and gateway, with one server, its channels and threads, and direct messages.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { WebSocketServer } from "ws";
import { sendJson, serve } from "./http.js";

export const BOT = { id: "900000000000000001", username: "besom", discriminator: "0", bot: true };
export const SERVER = "800000000000000001";
export const BOT_ROLE = "800000000000000002";
export const GENERAL = "700000000000000001";
export const RANDOM = "700000000000000002";
export const THREAD = "700000000000000003";

const DISCORD_EPOCH = 1_420_070_400_000;
const NONCE_LIFE_MS = 120_000;
const LOADING = 1 << 7;

/** `lostAnswer` carries the request out, and then drops the connection. */
export type Fault = { status: number; code?: number; retryAfter?: number } | "lostAnswer";

export const userOf = (id: string) => ({ id, username: `user${id}`, global_name: null, discriminator: "0" });
export const dmOf = (userId: string) => `6${userId.padStart(17, "0")}`;

export async function startDiscord() {
  const gateway = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(gateway, "listening");
  const channels = [
    { id: GENERAL, type: 0, name: "general", parent_id: null },
    { id: RANDOM, type: 0, name: "random", parent_id: null },
    { id: THREAD, type: 11, name: "plans", parent_id: GENERAL, archived: false },
  ];
  const files = new Map();
  const notices = new Map();
  let socket;
  let session;
  let lastId = 0n;

  function nextId() {
    const now = BigInt(Date.now() - DISCORD_EPOCH + 1) << 22n;
    lastId = now > lastId ? now : lastId + 1n;
    return String(lastId);
  }
  const serverOf = (channel) => (channels.some(({ id }) => id === channel) ? { guild_id: SERVER } : {});
  const inChannel = (channel) => discord.messages.filter(({ channel_id }) => channel_id === channel);

  function dispatch(t, d) {
    if (!session) return;
    session.events.push(JSON.stringify({ op: 0, t, s: session.events.length + 1, d }));
    socket?.send(session.events.at(-1));
  }
  const announce = (t, message) => dispatch(t, { ...message, ...serverOf(message.channel_id) });

  function add(channel_id, author, fields) {
    const blank = { type: 0, content: "", attachments: [], embeds: [], mentions: [], mention_roles: [], flags: 0 };
    const times = { timestamp: new Date().toISOString(), edited_timestamp: null };
    const message = { id: nextId(), channel_id, author, ...blank, ...times, ...fields };
    discord.messages.push(message);
    announce("MESSAGE_CREATE", message);
    return message;
  }

  function interact(userId, channelId, fields) {
    const id = nextId();
    const channel = channels.find((each) => each.id === channelId);
    const user = userOf(userId);
    const notice = { channel: channelId, token: `interaction-token-${id}`, expired: false, message: undefined };
    notices.set(notice.token, notice);
    dispatch("INTERACTION_CREATE", {
      ...{ id, token: notice.token, application_id: BOT.id, version: 1, locale: "en-US", app_permissions: "0" },
      ...{ entitlements: [], authorizing_integration_owners: {}, channel_id: channelId },
      ...(channel
        ? { channel, guild_id: SERVER, member: { user, roles: [], permissions: "0" } }
        : { channel: { id: channelId, type: 1, recipients: [user] }, user }),
      ...fields,
    });
    return notice;
  }

  const discord = {
    token: "discord.bot.token",
    url: "",
    gatewayUrl: `ws://127.0.0.1:${(gateway.address() as AddressInfo).port}`,
    channels,
    /** Everyone's messages as they stand now, oldest first. */
    messages: [],
    calls: [],
    menu: [],
    /** The rights of the bot's role in the server. */
    permissions: "274878008320",
    downloads: 0,
    identifies: 0,
    resumes: 0,
    /** A close code with which to refuse the next logins. */
    refuseWith: undefined as number | undefined,
    /** While false, the gateway hangs up on whoever connects. */
    reachable: true,
    connections: 0,
    fault: undefined as ((call: { method: string; path: string }) => Fault | undefined | false) | undefined,
    isListening: () => Boolean(socket && session),
    announce,
    /** The bot's own. */
    shown: (channel: string) => inChannel(channel).filter(({ author }) => author.bot),
    say: (userId: string, content: string, { channel = dmOf(userId), ...fields } = {}) =>
      add(channel, userOf(userId), { content, ...fields }),
    edit(message, content: string) {
      announce("MESSAGE_UPDATE", Object.assign(message, { content, edited_timestamp: new Date().toISOString() }));
    },
    attachment(filename: string, bytes: Buffer, content_type = "text/plain; charset=utf-8") {
      const id = nextId();
      files.set(`/attachments/${id}`, bytes);
      return { id, filename, content_type, size: bytes.length, url: `${http.url}/attachments/${id}?hm=signature` };
    },
    command: (userId: string, name: string, { channel = dmOf(userId), options = undefined } = {}) =>
      interact(userId, channel, { type: 2, data: { id: "1", type: 1, name, options } }),
    press(userId: string, message, label: string) {
      const { custom_id } = message.components.flatMap((row) => row.components).find((each) => each.label === label);
      return interact(userId, message.channel_id, { type: 3, message, data: { component_type: 2, custom_id } });
    },
    /** Cuts the socket. Without its session, the bot has to log in afresh and is told nothing of what it missed. */
    drop({ forgetSession = false } = {}) {
      socket?.terminate();
      socket = undefined;
      if (forgetSession) session = undefined;
    },
    async close() {
      for (const client of gateway.clients) client.terminate();
      gateway.close();
      await http.close();
    },
  };

  function logIn(connection, { token }) {
    discord.identifies++;
    const refusal = token === discord.token ? discord.refuseWith : 4004;
    if (refusal) return connection.close(refusal);
    socket = connection;
    session = { id: nextId(), events: [] };
    dispatch("READY", {
      ...{ v: 10, user: BOT, application: { id: BOT.id, flags: 0 }, guilds: [{ id: SERVER, unavailable: true }] },
      ...{ session_id: session.id, resume_gateway_url: discord.gatewayUrl },
    });
    const open = channels.filter(({ archived }) => !archived);
    const listed = open.map((each) => ({ ...each, last_message_id: inChannel(each.id).at(-1)?.id ?? null }));
    dispatch("GUILD_CREATE", {
      ...{ id: SERVER, name: "Team", members: [] },
      roles: [{ id: BOT_ROLE, name: BOT.username, permissions: "0", tags: { bot_id: BOT.id } }],
      channels: listed.filter(({ type }) => type !== 11),
      threads: listed.filter(({ type }) => type === 11),
    });
  }

  function resume(connection, { session_id, seq }) {
    if (session?.id !== session_id) return connection.send(JSON.stringify({ op: 9, d: false }));
    discord.resumes++;
    socket = connection;
    for (const event of session.events.slice(seq)) socket.send(event);
    dispatch("RESUMED", {});
  }

  gateway.on("connection", (connection) => {
    discord.connections++;
    if (!discord.reachable) return connection.terminate();
    connection.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 41_250 } }));
    connection.on("close", () => {
      if (socket === connection) socket = undefined;
    });
    connection.on("message", (data) => {
      const { op, d } = JSON.parse(String(data));
      if (op === 1) connection.send(JSON.stringify({ op: 11 }));
      if (op === 2) logIn(connection, d);
      if (op === 6) resume(connection, d);
    });
  });

  const refuse = (status, code) => [status, { code, message: `Error ${code}` }];
  const isValid = ({ content = "", components = [], nonce = "", file }) =>
    content.length <= 2000 &&
    content.isWellFormed() &&
    (content.trim() || file) &&
    nonce.length <= 25 &&
    components.every((row) => row.components.length <= 5);

  function onMessage(method, message, body) {
    if (!discord.messages.includes(message)) return refuse(404, 10008);
    if (method === "DELETE") discord.messages.splice(discord.messages.indexOf(message), 1);
    if (method !== "PATCH") return [200, message];
    if (!isValid(body)) return refuse(400, 50035);
    announce("MESSAGE_UPDATE", Object.assign(message, body, { edited_timestamp: new Date().toISOString() }));
    return [200, message];
  }

  function post(channel, body) {
    if (!isValid(body)) return refuse(400, 50035);
    const isRepeat = ({ nonce, timestamp }) =>
      body.enforce_nonce && nonce === body.nonce && Date.now() - Date.parse(timestamp) < NONCE_LIFE_MS;
    const attachments = body.file ? [{ id: nextId(), filename: body.file.name }] : [];
    return [200, inChannel(channel).find(isRepeat) ?? add(channel, BOT, { ...body, attachments })];
  }

  function answer({ method, path, query, body, authorized }) {
    const [, root, id, part, last] = path.split("/");
    if (root === "interactions") {
      const notice = notices.get(part);
      if (notice.expired) return refuse(404, 10062);
      if (body.type === 5) notice.message = add(notice.channel, BOT, { flags: LOADING | (body.data?.flags ?? 0) });
      return [200, {}];
    }
    if (root === "webhooks") {
      const notice = notices.get(part);
      return notice.expired ? refuse(401, 50027) : onMessage(method, notice.message, body);
    }
    if (!authorized) return refuse(401, 0);
    if (path === "/users/@me") return [200, BOT];
    if (path === "/users/@me/guilds") return [200, [{ id: SERVER, permissions: discord.permissions }]];
    if (path === "/users/@me/channels") return [200, { id: dmOf(body.recipient_id), type: 1 }];
    if (path === "/gateway/bot") {
      const session_start_limit = { total: 1000, remaining: 1000, reset_after: 1, max_concurrency: 1 };
      return [200, { url: discord.gatewayUrl, shards: 1, session_start_limit }];
    }
    if (path === "/applications/@me") return [200, { id: BOT.id, flags: discord.refuseWith === 4014 ? 0 : 1 << 19 }];
    if (root === "applications") {
      const named = body.flatMap((command) => [command, ...command.options]);
      const isLegal = ({ name, description }) => /^[a-z0-9_-]{1,32}$/.test(name) && /^.{1,100}$/.test(description);
      if (!named.every(isLegal)) return refuse(400, 50035);
      discord.menu = body;
      return [200, body];
    }
    if (root !== "channels") return refuse(404, 0);
    if (!part) return [200, channels.find((each) => each.id === id)];
    if (part === "typing") return [200, {}];
    if (last)
      return onMessage(
        method,
        inChannel(id).find((each) => each.id === last),
        body,
      );
    if (method === "POST") return post(id, body);
    const later = inChannel(id).filter((each) => BigInt(each.id) > BigInt(query.get("after")));
    return [200, later.slice(0, Number(query.get("limit"))).reverse()];
  }

  async function bodyOf(type, bytes) {
    if (!type?.startsWith("multipart/")) return bytes.length ? JSON.parse(String(bytes)) : undefined;
    const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
    const upload = form.get("files[0]") as File;
    const file = { name: upload.name, base64: Buffer.from(await upload.arrayBuffer()).toString("base64") };
    return { ...JSON.parse(String(form.get("payload_json"))), file };
  }

  const http = await serve(async (request, response, bytes) => {
    const url = new URL(request.url, "http://discord");
    if (url.pathname.startsWith("/attachments/")) {
      discord.downloads++;
      return response.writeHead(files.has(url.pathname) ? 200 : 404).end(files.get(url.pathname));
    }
    const call = {
      method: request.method,
      path: decodeURIComponent(url.pathname).replace(/^\/api\/v10/, ""),
      query: url.searchParams,
      body: await bodyOf(request.headers["content-type"], bytes),
      authorized: request.headers.authorization === `Bot ${discord.token}`,
    };
    discord.calls.push(call);
    const fault = discord.fault?.(call);
    if (fault && fault !== "lostAnswer") {
      const [status, body] = refuse(fault.status, fault.code ?? 0);
      return sendJson(response, status, body, fault.retryAfter ? { "retry-after": String(fault.retryAfter) } : {});
    }
    const [status, body] = answer(call);
    if (fault) response.destroy();
    else sendJson(response, status, body);
  });
  discord.url = `${http.url}/api`;
  return discord;
}

/** A fault for the next request of this kind only. */
export function onNext(method: string, path: RegExp, fault: Fault) {
  const faults = [fault];
  return (call) => call.method === method && path.test(call.path) && faults.shift();
}

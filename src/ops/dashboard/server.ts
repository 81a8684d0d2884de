import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { SetupError } from "../../../common/errors.js";
import { OVERHEARD } from "../../chat/transcripts.js";
import { type Auth, createAuth } from "./auth.js";
import { chatsPage } from "./pages/chats.js";
import { costsPage } from "./pages/costs.js";
import { memoryPage } from "./pages/memory.js";
import { overviewPage } from "./pages/overview.js";
import { searchPage } from "./pages/search.js";
import { summariesPage, summaryPage } from "./pages/summaries.js";
import { overheardPage, promptPage, taskPage, transcriptPage } from "./pages/transcript.js";
import { waitingPage } from "./pages/waiting.js";
import type { Html } from "./parts/elements.js";
import { errorPage } from "./parts/layout.js";
import { sendMedia } from "./parts/media.js";
import { type DashboardDeps, notFound, type Page, type SessionPage, withSession } from "./parts/page.js";
import { ICON } from "./parts/style.js";
import { Timelines } from "./parts/timeline.js";
import { Turns } from "./parts/turns.js";

const HOST = "127.0.0.1";
const CHAT = ":chat{[A-Za-z0-9-]+}";
const SESSION = `/chats/${CHAT}/:session{[1-9][0-9]*}`;

export type Dashboard = { url: string; close(): Promise<void> };

function createApp(deps: DashboardDeps, { root, check }: Auth) {
  const timelines = new Timelines(deps.store);
  const turns = new Turns(deps.store);
  async function contextOf({ req }: Context): Promise<Page> {
    // Fail at once: while Redis is down, its client queues commands and the page would hang.
    if (!deps.monitor.isConnected) throw new HTTPException(503, { message: "Redis is unreachable." });
    const hasWorker = await deps.monitor.hasWorker();
    return { ...deps, timelines, turns, root, hasWorker, query: new URL(req.url).searchParams };
  }
  const ofAll = (render: (page: Page) => Promise<Html>) => async (context: Context) =>
    context.html(await render(await contextOf(context)));
  const ofSession = (render: (page: SessionPage, number: number) => Promise<Html>) => async (context: Context) => {
    const { chat = "", session, number } = context.req.param();
    const page = await withSession(await contextOf(context), chat, session === undefined ? undefined : Number(session));
    return context.html(await render(page, Number(number)));
  };

  const app = new Hono({ strict: false }).use(check);
  app
    .basePath(root)
    .get("/", ofAll(chatsPage))
    .get("/icon.svg", (context) => context.body(ICON, 200, { "Content-Type": "image/svg+xml" }))
    .get("/waiting", ofAll(waitingPage))
    .get("/costs", ofAll(costsPage))
    .get(`/chats/${CHAT}/tasks/:number{[0-9]+}`, ofSession(taskPage))
    .get(`/chats/${CHAT}/:session{${OVERHEARD}}`, ofSession(overheardPage))
    .get(SESSION, ofSession(overviewPage))
    .get(`${SESSION}/transcript`, ofSession(transcriptPage))
    .get(`${SESSION}/prompt`, ofSession(promptPage))
    .get(`${SESSION}/memory`, ofSession(memoryPage))
    .get(`${SESSION}/search`, ofSession(searchPage))
    .get(`${SESSION}/summaries`, ofSession(summariesPage))
    .get(`${SESSION}/summaries/:number{[0-9]+}`, ofSession(summaryPage))
    .get(`/media/${CHAT}/:file`, (context) =>
      sendMedia(context, deps, context.req.param("chat"), context.req.param("file")),
    );
  app.notFound(() => notFound("There is no such page."));
  return app.onError((error, context) => {
    const status = error instanceof HTTPException ? error.status : 500;
    // The error's message may quote a transcript, so it is shown on the page but not logged.
    if (status === 500) deps.log.error({ error: error.name }, "a dashboard page failed");
    return context.html(errorPage(status, error.message), status);
  });
}

/** Port 0 takes any free one. */
export async function startDashboard(deps: DashboardDeps, port: number): Promise<Dashboard> {
  const auth = createAuth();
  const server = createServer(getRequestListener(createApp(deps, auth).fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, HOST), "listening").catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === "EADDRINUSE" ? "is in use" : `cannot be used (${cause.code})`;
    throw new SetupError(`Port ${port} ${problem}. Give another, or leave --port out for any free one.`, { cause });
  });
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/?token=${auth.token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

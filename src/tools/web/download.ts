import { type Dispatcher, fetch } from "undici";
import { readBody } from "../core/untrusted.js";
import { guardedDispatcher, type Network } from "./guard.js";

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; besom)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
};

export async function download(start: URL, network: Network, signal: AbortSignal) {
  const dispatchers: Dispatcher[] = [];
  try {
    let url = start;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (!/^https?:$/.test(url.protocol)) throw new Error("Only http and https addresses can be fetched.");
      const dispatcher = await guardedDispatcher(url, network);
      dispatchers.push(dispatcher);
      const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
      const location = response.headers.get("location");
      if (location === null || !REDIRECTS.includes(response.status)) {
        if (!response.ok) throw new Error(`The server answered with HTTP ${response.status}.`);
        return { url, contentType: response.headers.get("content-type") ?? "", body: await readBody(response.body) };
      }
      await response.body?.cancel();
      // Headers arrive as Latin-1, and servers write raw UTF-8 into this one.
      url = new URL(Buffer.from(location, "latin1").toString(), url);
    }
    throw new Error(`The address redirects more than ${MAX_REDIRECTS} times.`);
  } finally {
    await Promise.all(dispatchers.map((dispatcher) => dispatcher.destroy()));
  }
}

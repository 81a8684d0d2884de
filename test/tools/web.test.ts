import { gzipSync } from "node:zlib";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { tools } from "../../src/config/tools.js";
import { mayConnect } from "../../src/tools/web/download.js";
import extract from "../../src/tools/web/extract.js";
import { webFetchTool } from "../../src/tools/web/fetch.js";
import { until } from "../support/until.js";
import { openToolbox, textOf } from "./open-toolbox.js";
import { serve } from "./serve.js";

// These are only classed. Every test that opens a socket names loopback addresses alone.
describe("addresses", () => {
  test.each([
    ...["0.0.0.0", "10.1.2.3", "100.64.0.1", "127.9.9.9", "169.254.1.1", "172.31.0.1", "192.168.0.1", "198.18.0.1"],
    ...["192.0.0.9", "224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1"],
    ...["ff02::1", "::ffff:10.0.0.1", "::ffff:7f00:1", "::7f00:1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1"],
  ])("%s is not public", (address) => {
    expect(mayConnect(address, [])).toBe(false);
  });

  test.each(["93.184.215.14", "172.32.0.1", "2606:2800::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"])(
    "%s is public",
    (address) => expect(mayConnect(address, [])).toBe(true),
  );

  test("an allowed range opens that range only", () => {
    const verdicts = ["10.0.0.7", "10.0.1.7", "fd00::1"].map((address) => mayConnect(address, ["10.0.0.0/24"]));
    expect(verdicts).toEqual([true, false, false]);
  });
});

function fetcher(settings: object = { allowPrivate: ["127.0.0.1/32"] }, answer = (_name: string) => ["127.0.0.1"]) {
  const { context } = openToolbox();
  const resolve = async (name: string) => answer(name).map((address) => ({ address, family: 4 }));
  const tool = webFetchTool(tools.parse({ web: { fetch: settings } }).web.fetch, undefined, resolve);
  return async (url: string, signal = context.signal) => {
    const outcome = await (await tool.prepare({ url }, { ...context, signal })).run();
    return { ...outcome, text: textOf(outcome) };
  };
}

const refused = { isError: true, text: expect.stringContaining("private or local address") };

describe("web_fetch's guard", () => {
  test.each(["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:127.0.0.1]", "site.test"])(
    "opens no connection to %s",
    async (host) => {
      const { port, seen } = await serve((_, response) => response.end("secret"));
      for (const scheme of ["http", "https"])
        expect(await fetcher({})(`${scheme}://${host}:${port}/`)).toMatchObject(refused);
      expect(seen.connections).toBe(0);
    },
  );

  test("refuses a name of which any address is private", async () => {
    const { port } = await serve((_, response) => response.end("secret"));
    expect(await fetcher(undefined, () => ["127.0.0.1", "127.0.0.2"])(`http://site.test:${port}/`)).toMatchObject(
      refused,
    );
  });

  test.each(["127.0.0.2", "inner.test"])("refuses a redirect to %s", async (host) => {
    const { port, url } = await serve((_, response) =>
      response.writeHead(302, { location: `http://${host}:${port}/` }).end(),
    );
    expect(await fetcher(undefined, () => ["127.0.0.2"])(url)).toMatchObject(refused);
  });

  test("connects to the answer that it checked, and checks the next one anew", async () => {
    const { port, seen } = await serve((_, response) =>
      response.writeHead(302, { location: "/", connection: "close" }).end(),
    );
    const answers = ["127.0.0.1"];
    const get = fetcher(undefined, () => [answers.shift() ?? "127.0.0.2"]);
    expect(await get(`http://site.test:${port}/`)).toMatchObject(refused);
    expect(seen.requests).toHaveLength(1);
  });

  test("follows no redirect to another scheme, and no more than five", async () => {
    const { url, seen } = await serve((request, response) =>
      response.writeHead(302, { location: request.url === "/data" ? "data:,hi" : "/" }).end(),
    );
    expect((await fetcher()(url)).text).toContain("more than 5 times");
    expect(seen.requests).toHaveLength(6);
    expect((await fetcher()(`${url}/data`)).text).toContain("Only http and https");
  });
});

describe("web_fetch", () => {
  const story = "The ferry leaves at nine, and the crossing takes an hour in calm weather. ".repeat(12);

  test("gives a page's text in its own charset, tainted, under its last address", async () => {
    const page = `<!DOCTYPE html><html><head><meta charset="latin1"><title>Café</title><script>track()</script></head>
      <body><nav><a href="/login">Log in</a></nav><article><p>${story}</p><p>See <a href="fares">fares</a>.</p></article></body></html>`;
    const { url } = await serve((request, response) =>
      request.url === "/"
        ? response.writeHead(301, { location: "/news/ferry" }).end()
        : response.writeHead(200, { "content-type": "text/html" }).end(Buffer.from(page, "latin1")),
    );
    expect(await fetcher()(` ${url} `)).toMatchObject({
      text: `# Café\n\n[Log in](${url}/login)\n\n${story.trim()}\n\nSee [fares](${url}/news/fares).`,
      source: `web page ${url}/news/ferry`,
      untrusted: true,
    });
  });

  test.each([
    ["<p>Gate B_14", "Gate B_14"],
    ['<pre><code><span class="k">if</span> a &lt; b:\n  <b>go</b></code></pre>', "```\nif a < b:\n  go\n```"],
    ['<pre><code><span aria-hidden="true">1 </span>go</code></pre>', "```\ngo\n```"],
    ['<pre><code><span style="color:red">a = 1<br></span><span>b = 2</span></code></pre>', "```\na = 1\nb = 2\n```"],
    ["<pre><code><div>a = 1</div><div>b = 2<br></div><div>c</div></code></pre>", "```\na = 1\nb = 2\nc\n```"],
    ["<pre><code><div>a = 1</div>\n<div>b = 2</div></code></pre>", "```\na = 1\nb = 2\n```"],
    ["<pre><span></span><code>if a:\n  go</code>\n</pre>", "```\nif a:\n  go\n```"],
    ["<pre><code>rm old<button>Copy</button></code> </pre>", "```\nrm old\n```"],
    ["<pre><button>Copy</button><code>if a:\n  go</code></pre>", "```\nif a:\n  go\n```"],
    ["<pre><code>one</code><code>two</code></pre>", "```\none\ntwo\n```"],
    ["<s>$20</s> $15 for 10<sup>3</sup>", "~~$20~~ $15 for 10^3"],
    ["<select><option>S: 5<option>L: 7</select>", "S: 5\nL: 7"],
    ['<iframe src="/menu"></iframe>', "[Embedded page: http://site.test/menu]"],
    ["<noscript><p>First post</p></noscript>", "First post"],
    ['<a href="tel:+4712">Call</a>', "[Call](tel:+4712)"],
    [
      "<table><tr><td rowspan=2>Mon<td colspan=2>Closed<tr><td>9<td>17<tr><td>Tue<td>8<td>16</table>",
      "| Mon | Closed | ← |\n| ↑ | 9 | 17 |\n| Tue | 8 | 16 |",
    ],
    [
      "<table><tr><td>a|b<td><p>one<p>two<td>x<br>y<tr><td>1<td>2</table>",
      "| a\\|b | one<br>two | x<br>y |\n| 1 | 2 |",
    ],
    ["<table><tr><td>a<td>b<td rowspan=0>c<tr><td>1<td hidden></table>", "| a | b | c |\n| 1 |  | ↑ |"],
    ["<ol><li><p>a<li value=7><b>b<li>c</ol><ol reversed><li>d<li>e</ol>", "1. a\n7. **b**\n8. c\n\n2. d\n1. e"],
    ["101<sub>2</sub> is 2<sup>n+1</sup>, <ruby>漢<rp>(<rt>kan</ruby>", "101_2 is 2^(n+1), 漢(kan)"],
    ["<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "1/(x^2)"],
    ['<math alttext="x^2"><mi>x</mi><mn>2</mn></math>', "$x^2$"],
    ["<input type=checkbox checked>Milk <input type=checkbox>Tea <input value=4>", "[x] Milk Tea [4]"],
    ["<svg><title>Chart</title><text>10</text><text>20</text></svg>", "10 20"],
    ["<pre>a\n````</pre>", "`````\na\n````\n`````"],
    ['<meta http-equiv=Refresh content="0; URL=/new">', "[Redirect: http://site.test/new]"],
    ["<math><mn>2</mn><mfenced><mi>a</mi><mi>b</mi></mfenced></math>", "2 (a, b)"],
    ["<table><tr><form><td>Tea</td><td>4</td></form></tr></table>", "| Tea | 4 |"],
    ["<ol type=a start=2><li>x<li>y</ol>", "b. x\nc. y"],
    ["just words", "just words"],
    ["<table><tr><th>To<th>At<tr><td>Oslo<td>09:00</table>", "| To | At |\n| Oslo | 09:00 |"],
    ['<ul><li><a href="/a">One</a><li><a href="javascript:x()">Two</a></ul>', "- [One](http://site.test/a)\n- Two"],
    ["<ol start=3><li>a<ul><li><b> b </b>c</ul><li>d</ol>", "3. a\n   - **b** c\n4. d"],
    ['<pre><a href="a.txt">a.txt</a>  2 kB</pre>', "```\n[a.txt](http://site.test/a.txt)  2 kB\n```"],
    ["<html><body><div id=app></div><script>draw()</script>", "The page has no readable text. It may need JavaScript."],
  ])("reads the bare page %s", (html, text) => {
    expect(extract({ html, url: "http://site.test/" })).toBe(text);
  });

  test("keeps what lies beside the article: hours, prices, a form, comments and the footer", () => {
    const html = `<header><nav><span>Open 06:30</span></nav></header><main>
      <section><div class="card"><h3>Swim</h3><span>EUR 7.40</span></div></section><article><p>${story}</p></article>
      <form><label>Towel EUR 2</label></form><div class="comments"><p>Closed in May</p></div></main>
      <aside class="sidebar"><table><tr><td>Sauna<td>EUR 9</table></aside><footer>Quay 4</footer>`;
    const text = extract({ html, url: "http://site.test/" });
    for (const fact of ["06:30", "EUR 7.40", "Towel EUR 2", "Closed in May", "| Sauna | EUR 9 |", "Quay 4"])
      expect(text).toContain(fact);
    expect(text).not.toContain("Left out");
  });

  test("gives the text of a page whose tags are never closed", () => {
    const html = `<p>first</p>${"<font>".repeat(9000)}<p>last</p>`;
    expect(extract({ html, url: "http://site.test/" })).toMatch(/^first\s+last$/);
  });

  test("says that it left out a long menu and hidden text, and gives them when asked", async () => {
    const links = (name: string) =>
      Array.from({ length: 15 }, (_, n) => `<li><a href="/${n}">${name} ${n}</a>`).join("");
    const page = `<nav>Open daily<ul>${links("Menu")}</ul></nav><main><ul>${links("Dish")}</ul>
      <div hidden>Winter: <b hidden>EUR 5</b></div></main><footer><ul>${links("Legal")}</ul></footer>`;
    const { url } = await serve((_, response) => response.writeHead(200, { "content-type": "text/html" }).end(page));
    const { text } = openToolbox({ web: { fetch: { allowPrivate: ["127.0.0.1/32"] } } });
    const usual = await text("web_fetch", { url });
    expect(usual).toMatch(
      /Open daily.*Dish 14.*Left out: 30 menu links and 13 characters of hidden text.*"full": true/s,
    );
    expect(usual).not.toMatch(/Menu|Legal|Winter/);
    const full = await text("web_fetch", { url, full: true });
    expect(full).toMatch(/Menu 14.*\(hidden\) Winter.*EUR 5.*Legal 14\]\S+$/s);
  });

  test("gives other text as it is, a picture as a picture, and a reason for the rest", async () => {
    const png = await sharp({ create: { width: 4, height: 4, channels: 3, background: "red" } })
      .png()
      .toBuffer();
    const bodies = { "/text": Buffer.from([0x93, 0xfa, 0x96, 0x7b]), "/png": png, "/zip": "PK\0\0" };
    const { url } = await serve(({ url }, response) =>
      response.writeHead(bodies[url] ? 200 : 404, { "content-type": "text/plain; charset=Shift_JIS" }).end(bodies[url]),
    );
    const get = fetcher();
    expect((await get(`${url}/text`)).text).toBe("日本");
    expect(await get(`${url}/png`)).toMatchObject({ parts: [{ type: "image", width: 4 }], untrusted: true });
    expect(await get(`${url}/zip`)).toMatchObject({ isError: true, text: expect.stringContaining("binary") });
    expect(await get(`${url}/gone`)).toMatchObject({ isError: true, text: expect.stringContaining("HTTP 404") });
  });

  test("counts an answer's size after unpacking", async () => {
    const packed = gzipSync(Buffer.alloc(27e6, "a"));
    const { url } = await serve((_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(packed));
    expect((await fetcher()(url)).text).toBe("The answer is larger than 25MB.");
  });

  test("gives up on a page that never ends", async () => {
    const { url } = await serve((_, response) => response.write("start"));
    const get = fetcher({ allowPrivate: ["127.0.0.1/32"], timeout: "200ms" });
    expect((await get(url)).text).toBe("The download took more than 0.2 s.");
  });

  test("hangs up when the turn is stopped", async () => {
    const { url, seen } = await serve(() => {});
    const turn = new AbortController();
    const fetching = fetcher()(url, turn.signal);
    const request = await until(() => seen.requests[0]);
    turn.abort(new Error("Stopped"));
    await expect(fetching).rejects.toThrow("Stopped");
    await until(() => request.socket.destroyed);
  });
});

describe("web_search", () => {
  test("asks SearXNG, with the query as text and the address's login as a header", async () => {
    const results = Array.from({ length: 20 }, () => ({ title: "Tide\ntable", url: "https://a.test/", content: null }));
    const { port, seen } = await serve((_, response) => response.end(JSON.stringify({ results })));
    const { run } = openToolbox({
      web: { search: { provider: "searxng", url: `http://me:p%40ss@127.0.0.1:${port}/searx/` } },
    });
    const outcome = await run("web_search", { query: "a&format=html" });
    expect(textOf(outcome).split("\n\n")).toEqual([
      ...Array(8).fill("Tide table\nhttps://a.test/"),
      expect.stringContaining("narrow the query"),
    ]);
    expect(outcome.untrusted).toBe(true);
    expect(seen.requests[0].url).toBe("/searx/search?format=json&q=a%26format%3Dhtml");
    expect(seen.requests[0].headers.authorization).toBe(`Basic ${btoa("me:p@ss")}`);
  });

  test("asks Brave with its key, and says what to check when it is refused", async () => {
    const web = { results: [{ title: "T", url: "https://a.test/", description: "D" }] };
    const { url, seen } = await serve(({ headers }, response) =>
      response.writeHead(headers["x-subscription-token"] === "good" ? 200 : 422).end(JSON.stringify({ web })),
    );
    const search = (key: string) =>
      openToolbox({ web: { search: { provider: "brave", url } } }, { BRAVE_API_KEY: key }).text("web_search", {
        query: "q",
      });
    expect(await search("good")).toBe("T\nhttps://a.test/\nD");
    expect(seen.requests[0].url).toMatch(/^\/res\/v1\/web\/search\?/);
    expect(await search("bad")).toContain("HTTP 422. Brave's key");
  });

  test.each([
    [{ provider: "searxng" }, "tools.web.search.url"],
    [{ provider: "brave" }, "BRAVE_API_KEY"],
    [{ url: "http://127.0.0.1/" }, "tools.web.search.provider"],
  ])("half a setting, %o, names what is missing", (search, missing) => {
    expect(() => openToolbox({ web: { search } })).toThrow(missing);
  });
});

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { use } from "../../support/script.js";
import { OWNER, startWorld } from "../../support/world.js";
import { liveThrough, PRUNING, watch } from "./setup.js";

const MARKUP = `"'></title></div><img src=x onerror="document.title='ran'"><script>document.title='ran'</script>&amp;`;

const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

async function openPage() {
  if (!executablePath) throw new Error("Chromium is not on PATH. On Debian: apt-get install chromium");
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  onTestFinished(() => browser.close());
  return browser.newPage();
}

test.skipIf(!executablePath && process.env.CI !== "true")(
  "in Chromium, a visitor clicks through a session, and users' markup stays text",
  { timeout: 90_000 },
  async () => {
    const [world, page] = await Promise.all([startWorld(PRUNING), openPage()]);
    await liveThrough(world);
    const named = { id: OWNER, first_name: MARKUP };
    await world.ask(`${MARKUP}\nمرحبا بكم`, {
      steps: [
        use("schedule", { action: "add", text: MARKUP, in: "1d" }),
        use("read", { path: world.file("page.html", MARKUP) }),
      ],
      extra: { from: { ...named, is_bot: false }, chat: { ...named, type: "private" } },
    });
    const { url } = await watch(world);
    const complaints = [];
    const origins = new Set();
    page.on("console", (message) => complaints.push(message.text()));
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    const visited = [];
    async function click(locator, address) {
      await locator.click();
      await page.waitForURL(address);
      visited.push(page.url());
    }
    const link = (name) => page.getByRole("link", { name, exact: true });

    await page.goto(`data:text/html,<a href="${url}">Another site's link</a>`);
    await page.getByRole("link").click();
    await page.getByLabel("Find a chat").waitFor();
    expect(page.url()).not.toContain("token");
    expect(await page.evaluate("document.cookie")).toBe("");
    await page.getByLabel("Find a chat").fill(MARKUP);
    await click(page.getByRole("button"), /find=/);
    expect(await page.getByLabel("Find a chat").inputValue()).toBe(MARKUP);
    await click(link(MARKUP), /\/1$/);
    expect(await page.title()).toBe(`${MARKUP} · besom`);

    const heights = await page
      .locator(".column")
      .evaluateAll((columns) =>
        columns.map((column) =>
          [...column.querySelectorAll(".read, .written, .fresh")].reduce(
            (total, bar) => total + bar.getBBox().height,
            0,
          ),
        ),
      );
    const sizes = world.requests("turn").map(({ tokens }) => tokens);
    const scale = Math.max(...heights) / Math.max(...sizes);
    expect(Math.max(...heights)).toBeGreaterThan(100);
    expect(heights).toEqual(sizes.map((tokens) => expect.closeTo(tokens * scale, 0)));

    await page.getByText("The chart as a table").press("Enter");
    await page.keyboard.press("Tab");
    expect(await page.locator("tr:has(:focus)").textContent()).toContain(`${sizes[0].toLocaleString("en-US")} tokens`);

    await click(page.locator(".chart .compaction path"), /summaries\/\d+$/);
    const [turns, summary] = await Promise.all(
      [".entry", ".summary"].map((part) => page.locator(part).first().boundingBox()),
    );
    expect(summary.y).toBe(turns.y);
    expect(summary.x).toBeGreaterThan(turns.x + turns.width);
    expect(await page.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth))).toBe(64);

    await click(link("Transcript"), /transcript$/);
    expect(await page.locator(".of-user .text").last().textContent()).toContain(MARKUP);
    const output = page.locator(".changed .of-result");
    expect(await output.locator(".text").isVisible()).toBe(false);
    await output.locator("summary").click();
    expect(await output.locator(".text").isVisible()).toBe(true);
    await click(link("Prompt"), /prompt$/);
    await click(link("Summaries"), /summaries$/);
    await click(link("Memory"), /memory$/);
    await page.getByLabel("Search this chat").fill("onerror مرحبا");
    await click(page.locator(".heading button"), /search/);
    const hit = await page.locator(".hit .text").boundingBox();
    const arabic = await page.locator("mark").last().boundingBox();
    expect(arabic.x + arabic.width).toBeCloseTo(hit.x + hit.width, 0);
    await click(link("Costs"), /costs$/);
    await click(link("Waiting"), /waiting$/);
    expect(await page.locator("main").textContent()).toContain(MARKUP);

    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await background()).not.toBe(light);
    await page.setViewportSize({ width: 320, height: 700 });
    for (const address of visited) {
      await page.goto(address);
      await page.locator("details").evaluateAll((folds) => folds.map((fold) => fold.setAttribute("open", "")));
      expect(await page.evaluate("document.documentElement.scrollWidth"), address).toBe(320);
      expect(await page.locator("script, [onerror]").count(), address).toBe(0);
    }
    expect(complaints).toEqual([]);
    expect([...origins]).toEqual([new URL(url).origin]);
  },
);

// Loaded into besom's process before its own code, so that any build and any provider can be measured unchanged.
// It moves `Date` by the milliseconds in the file `clock`, and appends the body of each model request to `requests`.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";

const folder = new URL(import.meta.url).searchParams.get("folder");

const realNow = Date.now;
const now = () => realNow() + Number(readFileSync(join(folder, "clock"), "utf8"));
Date.now = now;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
});

const recording = (send) => (input, init) => {
  const body = init?.body;
  if (typeof body === "string" && /"(messages|input)":\[/.test(body))
    appendFileSync(join(folder, "requests"), `${body}\n`);
  return send(input, init);
};

// Behind a proxy, besom replaces `fetch`. Otherwise it wraps it, and each request is then recorded twice.
let current = recording(globalThis.fetch);
Object.defineProperty(globalThis, "fetch", {
  get: () => current,
  set(send) {
    current = recording(send);
  },
});

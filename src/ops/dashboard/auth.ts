// Access control: the host check, the sign-in token and its cookie, and the security headers.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import { signedInPage } from "./parts/layout.js";
import { STYLE } from "./parts/style.js";

const COOKIE = "besom";
/** Other host names are refused, against DNS rebinding. Any port is accepted, since a tunnel may change it. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const sha256 = (text: string): Buffer => createHash("sha256").update(text).digest();
const matches = (given: string | undefined, secret: string): boolean =>
  timingSafeEqual(sha256(given ?? ""), sha256(secret));

const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    `style-src 'sha256-${sha256(STYLE).toString("base64")}'`,
    "img-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "Cache-Control": "no-store",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
};

export type Auth = { token: string; root: string; check: MiddlewareHandler };

export function createAuth(): Auth {
  const token = randomBytes(24).toString("hex");
  const cookieSecret = randomBytes(24).toString("hex");
  // Browsers send a cookie to every port of its host. Limiting it to a random path hides it from other local servers.
  const root = `/${randomBytes(8).toString("hex")}`;

  const check: MiddlewareHandler = async (context, next) => {
    const { req: request } = context;
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    if (!LOOPBACK.test(request.header("Host") ?? "")) {
      throw new HTTPException(403, { message: "The dashboard answers only at 127.0.0.1 or localhost." });
    }
    if (request.method !== "GET") {
      context.header("Allow", "GET");
      throw new HTTPException(405, { message: "The dashboard is read-only." });
    }
    if (matches(request.query("token"), token)) {
      setCookie(context, COOKIE, cookieSecret, { path: root, httpOnly: true, sameSite: "Strict" });
      // After a click on another site, a redirect would still count as coming from there, and get no cookie.
      if (request.header("Sec-Fetch-Site") !== "cross-site") return context.redirect(root, 303);
      return context.html(signedInPage(root), 200, { Refresh: `0; url=${root}` });
    }
    if (matches(getCookie(context, COOKIE), cookieSecret)) return next();
    throw new HTTPException(401, { message: "Open the address that “besom dashboard” printed. It is new each time." });
  };
  return { token, root, check };
}

// Takes undici's requests through the proxies. undici's own agents for this know no address ranges, and their errors
// do not tell a failing proxy from a failing server.
import { Agent, DecoratorHandler, type Dispatcher, Pool } from "undici";
import { type Proxies, type ProxyServer, proxyFor } from "./proxies.js";
import { asConnector, connectThrough, connectToProxy, loginRefused, proxyHeaders } from "./tunnel.js";

/** Plain HTTP is handed to the proxy with its whole address, since most proxies tunnel only to port 443. */
class ForwardingPool extends Pool {
  constructor(
    private readonly target: URL,
    private readonly proxy: ProxyServer,
  ) {
    super(target, { connect: asConnector(() => connectToProxy(proxy)) });
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandlers): boolean {
    const watching: Dispatcher.DispatchHandlers = new DecoratorHandler(handler);
    watching.onHeaders = (status, ...rest) => {
      if (status === 407) throw loginRefused(this.proxy);
      return handler.onHeaders?.(status, ...rest) ?? true;
    };
    const headers = { ...(options.headers as Record<string, string>), ...proxyHeaders(this.proxy) };
    return super.dispatch({ ...options, path: this.target.origin + options.path, headers }, watching);
  }
}

export function proxiedPool(target: URL, proxy: ProxyServer): Pool {
  if (target.protocol === "http:") return new ForwardingPool(target, proxy);
  return new Pool(target, { connect: asConnector((options) => connectThrough(proxy, options)) });
}

export const proxyDispatcher = (proxies: Proxies): Dispatcher =>
  new Agent({
    factory(origin) {
      const target = new URL(origin);
      const proxy = proxyFor(proxies, target);
      return proxy ? proxiedPool(target, proxy) : new Pool(target);
    },
  });

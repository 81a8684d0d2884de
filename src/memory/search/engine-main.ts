// The program of the search process. Its argument is the embedding model's folder, if it may use one.
import { createEngine, type Engine } from "./engine.js";

export type EngineCall = { id: number; method: keyof Engine; args: unknown[] };
export type EngineMessage =
  | { kind: "done"; id: number; result: unknown }
  | { kind: "failed"; id: number; error: { name: string; message: string } }
  | { kind: "model-failed"; reason: string };

const send = (message: EngineMessage) => process.send?.(message, () => {});
const engine = createEngine(process.argv[2], (reason) => send({ kind: "model-failed", reason }));

process.umask(0o077);
process.on("message", async ({ id, method, args }: EngineCall) => {
  try {
    send({ kind: "done", id, result: await Reflect.apply(engine[method], engine, args) });
  } catch (error) {
    const { name, message } = error as Error;
    send({ kind: "failed", id, error: { name, message } });
  }
});
process.on("disconnect", () => process.exit());
// Ctrl-C and service managers signal this process too, while besom still lets its turns finish.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});

import { test as bunTest } from "bun:test";
import { AsyncLocalStorage } from "node:async_hooks";

const cleanups = new AsyncLocalStorage<AsyncDisposableStack>();

/** Runs the cleanup when the current scenario ends. Bun's own `onTestFinished` refuses concurrent tests. */
export function afterScenario(cleanup) {
  cleanups.getStore()?.defer(cleanup);
}

/** A concurrent `test` whose tests share a setup, which the first of them runs. `beforeAll` would stall the pool. */
export function testWithSetup(setup) {
  let setUp: Promise<unknown> | undefined;
  const scenario =
    (body) =>
    async (...args) => {
      setUp ??= setup();
      await setUp;
      await using stack = new AsyncDisposableStack();
      await cleanups.run(stack, body, ...args);
    };
  const wrap = (define) =>
    Object.assign((name, body, timeout) => define(name, scenario(body), timeout), {
      each: (cases) => wrap(define.each(cases)),
      skipIf: (condition) => wrap(define.skipIf(condition)),
    });
  return wrap(bunTest.concurrent);
}

/** Bun's `test`, but always concurrent, and with `afterScenario`. */
export const test = testWithSetup(async () => {});

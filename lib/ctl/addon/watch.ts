import { relative, resolve, sep } from "node:path";
import { watch } from "chokidar";
import type { FileDocument } from "./schemas.ts";

type Watched = FileDocument<"FileWatch">["spec"];

/** Saving a file, or checking out a branch, is many changes. */
const QUIET = 200;

/** As in .dockerignore: a pattern covers a path and all below it, `!` excepts, and the last that matches decides. */
function ignoredBy(base: string, patterns: string[]): (path: string) => boolean {
  const rules = (patterns.length > 0 ? patterns : ["**"]).map((pattern) => ({
    excepts: pattern.startsWith("!"),
    glob: new Bun.Glob(relative(base, resolve(base, pattern.replace(/^!/, "").trim()))),
  }));
  return (path) => {
    const parts = relative(base, path).split(sep);
    if (parts[0] === "..") return false;
    const above = parts.map((_, index) => parts.slice(0, index + 1).join("/"));
    return rules.findLast(({ glob }) => above.some((part) => glob.match(part)))?.excepts === false;
  };
}

/** Resolves once changes are noticed. `changed` gets the last path of each burst. */
export async function watchFiles(
  directory: string,
  { watchedPaths, ignores = [] }: Watched,
  signal: AbortSignal,
  on: { changed(path: string): void; failed(error: unknown): void },
): Promise<void> {
  const rules = ignores.map(({ basePath, patterns = [] }) => ({
    covers: ignoredBy(resolve(directory, basePath), patterns),
    excepts: patterns.some((pattern) => pattern.startsWith("!")),
  }));
  const watcher = watch(
    watchedPaths.map((path) => resolve(directory, path)),
    // An ignored folder is not entered, unless an exception may lie in it.
    { ignoreInitial: true, ignored: (path) => rules.some(({ covers, excepts }) => !excepts && covers(path)) },
  );
  let timer: Timer | undefined;
  watcher.on("error", on.failed).on("all", (_event, path) => {
    if (rules.some(({ covers }) => covers(path))) return;
    clearTimeout(timer);
    timer = setTimeout(() => on.changed(relative(directory, path)), QUIET);
  });
  await new Promise<void>((ready) => {
    watcher.once("ready", ready);
    signal.addEventListener("abort", () => {
      clearTimeout(timer);
      void watcher.close().then(ready);
    });
  });
}

import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import dockerIgnore from "@balena/dockerignore";
import gitIgnore, { type Ignore } from "ignore";
import { messageOf } from "../../kube/errors.ts";

interface IgnoreMatch {
  /** The ignore file that says so. */
  file: string;
  /** Whether a later pattern could still take in something below this folder. */
  exceptions: boolean;
}

interface IgnoreFile<T> {
  file: string;
  rules: T;
}

type FlatRules = { ignores(path: string): boolean; exceptions: boolean };

/** Terraform's patterns are Docker's, but match at any depth unless they start with a slash. */
function fromTerraform(line: string): string {
  const [, sign, pattern = ""] = /^(!?)(.*)$/.exec(line.trim()) ?? [];
  if (pattern === "" || line.trim().startsWith("#")) return "";
  return `${sign}${pattern.startsWith("/") ? "" : "**/"}${pattern}${pattern.endsWith("/") ? "**" : ""}`;
}

const FLAT_FILES = { ".terraformignore": fromTerraform, ".dockerignore": (line: string): string => line };

function linesOf(file: string): string[] | undefined {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const bytes = readFileSync(file);
  // Its patterns would match nothing, and so keep nothing out.
  if (bytes.includes(0)) throw new Error(`${file} is not UTF-8; save it as that`);
  return new TextDecoder().decode(bytes).split(/\r\n|\r|\n/);
}

function flatListing(file: string, translate: (line: string) => string): IgnoreFile<FlatRules>[] {
  // The library would read these characters as a regular expression does.
  const patterns = linesOf(file)?.map((line) => translate(line).replace(/(?<!\\)[+(){}|]/g, "\\$&"));
  if (!patterns) return [];
  const matcher = dockerIgnore({ ignorecase: false }).add(patterns);
  try {
    matcher.ignores("compiles every pattern");
  } catch (cause) {
    throw new Error(`${file} has an invalid pattern: ${messageOf(cause)}`, { cause });
  }
  const exceptions = patterns.some((pattern) => pattern.trim().startsWith("!"));
  return [{ file, rules: { ignores: (path) => matcher.ignores(path), exceptions } }];
}

function gitListing(directory: string): IgnoreFile<Ignore>[] {
  const file = join(directory, ".gitignore");
  const lines = linesOf(file);
  return lines ? [{ file, rules: gitIgnore({ ignorecase: false, allowRelativePaths: true }).add(lines) }] : [];
}

/** The folders above this one in its Git checkout, nearest first. None if it is in no checkout. */
function parentsInCheckout(folder: string): string[] {
  const parents: string[] = [];
  for (let at = folder; !existsSync(join(at, ".git")); at = dirname(at)) {
    if (at === dirname(at)) return [];
    parents.push(dirname(at));
  }
  return parents;
}

const below = ({ file }: IgnoreFile<unknown>, path: string): string => relative(dirname(file), path);

/** Exempts one folder from a .gitignore, which would otherwise also ignore everything in it. */
function unignore(listing: IgnoreFile<Ignore>, directory: string): void {
  listing.rules.add(`!/${below(listing, directory).replace(/[\\*?[\]]/g, "\\$&")}/`);
}

/** A build may run in an ignored folder. The other patterns still count there, unless they ignore a module as well. */
function appliesIn(listing: IgnoreFile<Ignore>, folder: string): boolean {
  if (!listing.rules.ignores(`${below(listing, folder)}/`)) return true;
  for (let at = folder; at !== dirname(listing.file); at = dirname(at)) unignore(listing, at);
  return !listing.rules.ignores(below(listing, join(folder, "main.tf")));
}

/** The ignore files that apply to one folder. None from further up can leave out the whole of it. */
export class IgnoreFiles {
  private readonly flat: IgnoreFile<FlatRules>[];
  /** For each folder, the .gitignore files that apply in it, nearest first. */
  private readonly git = new Map<string, IgnoreFile<Ignore>[]>();

  constructor(private readonly folder: string) {
    const parents = parentsInCheckout(folder);
    this.flat = [folder, ...parents]
      .flatMap((at) => Object.entries(FLAT_FILES).flatMap(([name, read]) => flatListing(join(at, name), read)))
      .filter((listing) => dirname(listing.file) === folder || !listing.rules.ignores(below(listing, folder)));
    const above = parents.flatMap(gitListing).filter((listing) => appliesIn(listing, folder));
    this.git.set(folder, [...gitListing(folder), ...above]);
  }

  /** The path is absolute, and below the folder. */
  ignored(path: string, directory: boolean): IgnoreMatch | undefined {
    const byGit = this.ignoredByGit(path, directory);
    if (byGit) return { file: byGit, exceptions: false };
    const found = this.flat.find((listing) => listing.rules.ignores(below(listing, path)));
    return found && { file: found.file, exceptions: found.rules.exceptions };
  }

  private gitListings(directory: string): IgnoreFile<Ignore>[] {
    return this.git.getOrInsertComputed(directory, () => [
      ...gitListing(directory),
      ...this.gitListings(dirname(directory)),
    ]);
  }

  /**
   * The nearest file that has a matching pattern decides, and nothing below an ignored folder can be included again.
   */
  private ignoredByGit(path: string, directory: boolean): string | undefined {
    const parent = dirname(path);
    const inherited = parent === this.folder ? undefined : this.ignoredByGit(parent, true);
    if (inherited) return inherited;
    const listings = this.gitListings(parent);
    const verdicts = listings.map((listing) => listing.rules.test(`${below(listing, path)}${directory ? "/" : ""}`));
    const deciding = verdicts.findIndex(({ ignored, unignored }) => ignored || unignored);
    if (verdicts[deciding]?.ignored) return listings[deciding]?.file;
    for (const overruled of listings.filter((_, index) => directory && verdicts[index]?.ignored))
      unignore(overruled, path);
    return undefined;
  }
}

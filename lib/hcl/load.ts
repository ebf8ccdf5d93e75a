import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RuntimeName } from "../api/contract.ts";
import { MODULE_FILE } from "../api/contract.ts";
import { compareText } from "../encoding/text.ts";
import { type Block, type Body, HclSyntaxError } from "./block.ts";
import { readJson } from "./json.ts";
import { readNative } from "./native.ts";

const OVERRIDE_FILE = /(^|_)override\.(tf|tofu)(\.json)?$/;
/** The blocks of which there is one for each name, and which an override file changes argument by argument. */
const NAMED = ["variable", "output", "resource", "data", "module"];

/** A module's top directory as one runtime sees it. */
export interface Configuration {
  /** The names of all its files. */
  names: string[];
  /** Those that the runtime reads. */
  read: string[];
  /** With the overrides applied. */
  blocks: Block[];
  errors: HclSyntaxError[];
}

/** Terraform reads no .tofu file. For OpenTofu one hides the .tf file of the same name. */
function readBy(runtime: RuntimeName, names: string[]): string[] {
  const candidates = names.filter((name) => MODULE_FILE.test(name));
  return runtime === "terraform"
    ? candidates.filter((name) => /\.tf(\.json)?$/.test(name))
    : candidates.filter((name) => {
        const twin = name.replace(/\.tf(\.json)?$/, ".tofu$1");
        return twin === name || !names.includes(twin);
      });
}

function readFile(directory: string, file: string): Body {
  const bytes = readFileSync(join(directory, file));
  // UTF-16, as Windows PowerShell writes it.
  if (bytes.subarray(0, 4).includes(0))
    throw new HclSyntaxError({ file, line: 1 }, "The runtimes read only UTF-8. Save it as that.");
  return (file.endsWith(".json") ? readJson : readNative)(file, bytes.toString());
}

const addressOf = ({ type, labels }: Block): string => [type, ...labels].join(" ");

function override(base: Body, { attributes, blocks }: Body): void {
  for (const [name, attribute] of attributes) base.attributes.set(name, attribute);
  base.blocks = [...base.blocks.filter((old) => !blocks.some(({ type }) => type === old.type)), ...blocks];
}

function merge(blocks: Block[], errors: HclSyntaxError[]): Block[] {
  const named = new Map<string, Block>();
  const others: Block[] = [];
  for (const block of blocks) {
    const [address, overrides] = [addressOf(block), OVERRIDE_FILE.test(block.place.file)];
    const base = named.get(address);
    if (!NAMED.includes(block.type)) others.push(block);
    else if (base && overrides) override(base, block);
    else if (base)
      errors.push(new HclSyntaxError(block.place, `The ${address} is also declared in ${base.place.file}.`));
    else if (overrides) errors.push(new HclSyntaxError(block.place, `There is no ${address} for this to override.`));
    else named.set(address, block);
  }
  return [...named.values(), ...others];
}

export function loadConfiguration(directory: string, runtime: RuntimeName): Configuration {
  const names = readdirSync(directory)
    .filter((name) => statSync(join(directory, name), { throwIfNoEntry: false })?.isFile())
    .sort(compareText);
  const read = readBy(runtime, names).sort((a, b) => Number(OVERRIDE_FILE.test(a)) - Number(OVERRIDE_FILE.test(b)));
  const errors: HclSyntaxError[] = [];
  const blocks = read.flatMap((file) => {
    try {
      const { attributes, blocks } = readFile(directory, file);
      const [stray] = attributes.values();
      if (stray) throw new HclSyntaxError(stray.place, "Only blocks are allowed at the top level of a file.");
      return blocks;
    } catch (error) {
      if (!(error instanceof HclSyntaxError)) throw error;
      errors.push(error);
      return [];
    }
  });
  return { names, read, errors, blocks: errors.length > 0 ? [] : merge(blocks, errors) };
}

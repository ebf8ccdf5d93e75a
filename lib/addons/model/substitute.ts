import type { AddonCommand } from "../../api/addons.ts";
import { canonicalJson, isObject } from "../../encoding/json.ts";
import type { ScalarReplacer } from "../../encoding/yaml/read.ts";
import type { AddonInputs } from "./inputs.ts";
import type { ClusterValues } from "./values.ts";
import { lookUpValue, placeholdersIn, replacePlaceholders } from "./values.ts";

/** Of all the values that go into one add-on. One placeholder can stand for a megabyte. */
export const MAX_SUBSTITUTED_BYTES = 8 * 1024 * 1024;
const SHELL = /(^|\/)(ba|da|a|k|z)?sh$/;

/** Puts a cluster's values into one add-on. */
export class Substitution {
  /** The sensitive values that it has used. */
  readonly secrets: unknown[] = [];
  /** The texts that hold one. */
  readonly sensitiveTexts = new Set<string>();
  private bytes = 0;

  constructor(private readonly values: ClusterValues) {}

  /**
   * An unquoted placeholder that stands alone keeps the type of a number or a boolean. All else becomes text, so no
   * structure changes. An error quotes nothing of a `secret` text, where a placeholder may hold a default password.
   */
  scalar(text: string, role: Parameters<ScalarReplacer>[1], secret = false): unknown {
    const before = this.secrets.length;
    let typed: unknown;
    const replaced = replacePlaceholders(text, (name, whole) => {
      const called = secret ? "a placeholder" : `\${${name}}`;
      if (role === "key") throw new Error(`${called} is in a key, and only values are substituted`);
      const { value, sensitive } = lookUpValue(name, this.values, called);
      if (sensitive) this.secrets.push(value);
      if (whole && role === "plain" && !isObject(value) && !Array.isArray(value)) typed = value;
      const written = typeof value === "string" ? value : canonicalJson(value);
      this.bytes += written.length;
      if (this.bytes > MAX_SUBSTITUTED_BYTES)
        throw new Error(`the substituted values take more than ${MAX_SUBSTITUTED_BYTES} bytes`);
      return written;
    });
    if (this.secrets.length > before) this.sensitiveTexts.add(replaced);
    return typed ?? replaced;
  }

  /** A value is always one argument or one variable, and never a part of a script, where a shell would run it. */
  command({ args, env, dir }: AddonCommand): AddonCommand {
    const shell = args.findIndex((arg) => SHELL.test(arg));
    const option = args.findIndex((arg, index) => shell >= 0 && index > shell && /^-[a-zA-Z]*c[a-zA-Z]*$/.test(arg));
    // An option such as `-o pipefail` may stand between.
    const script = args.find(
      (arg, index) => option >= 0 && index > option && !/^[-+]/.test(arg) && !/^[-+]\w*o$/i.test(args[index - 1] ?? ""),
    );
    const [name] = placeholdersIn(script ?? "");
    if (name)
      throw new Error(`\${${name}} is in a shell script, which would run its value; set a variable to it in env`);
    const text = (given: string): string => String(this.scalar(given, "quoted"));
    return { args: args.map(text), env: env?.map(text), dir };
  }
}

/** A command with its values, and those of them that must not be shown. */
export interface ReadyCommand {
  command: AddonCommand;
  secrets: unknown[];
}

/** Undefined unless the spec asks for it. It tries deleteCmd first, so that nothing is applied that cannot be removed. */
export function substitutionFor({ spec, values }: Pick<AddonInputs, "spec" | "values">): Substitution | undefined {
  if (values && spec.deleteCmd) new Substitution(values).command(spec.deleteCmd);
  return values && new Substitution(values);
}

export function substituteCommand(command: AddonCommand, inputs: Pick<AddonInputs, "spec" | "values">): ReadyCommand {
  const substitution = substitutionFor(inputs);
  return { command: substitution?.command(command) ?? command, secrets: substitution?.secrets ?? [] };
}

import type { Attribute, Expression, SourceLocation } from "../../hcl/block.ts";
import { attributesIn } from "../../hcl/block.ts";
import type { ModuleTree } from "./children.ts";

/** Whether an expression reads the variable, directly or through locals. */
function readerOf({ blocks }: ModuleTree, variable: string): (expression: Expression) => boolean {
  const locals = blocks.flatMap(({ type, attributes }) => (type === "locals" ? [...attributes] : []));
  const carriers = new Set([`var.${variable}`]);
  // A set's iterator also visits what is added on the way.
  for (const carrier of carriers)
    for (const [name, { references }] of locals) if (references.includes(carrier)) carriers.add(`local.${name}`);
  return ({ references }) => references.some((reference) => carriers.has(reference));
}

/** The variable in its own module, and each variable of a child module that gets an argument which `passes` it on. */
function follow(
  top: ModuleTree,
  name: string,
  passes: (module: ModuleTree, variable: string) => (argument: Attribute) => boolean,
): [ModuleTree, string][] {
  const found: [ModuleTree, string][] = [[top, name]];
  for (const [module, variable] of found) {
    const carries = passes(module, variable);
    for (const [{ attributes }, child] of module.calls)
      for (const [argument, value] of attributes)
        if (carries(value) && !found.some(([one, other]) => one === child && other === argument))
          found.push([child, argument]);
  }
  return found;
}

/** A child that was not read may use it. So may the caller of a child that returns it, as a module of labels does. */
export function reachesResource(top: ModuleTree, name: string): boolean {
  return follow(top, name, readerOf).some(([module, variable]) => {
    const users = ["resource", "provider", "data", "module", ...(module === top ? [] : ["output"])];
    return module.blocks
      .filter((block) => users.includes(block.type) && !module.calls.has(block))
      .flatMap(attributesIn)
      .some(readerOf(module, variable));
  });
}

/** Where `nonsensitive` is applied to the variable, also in a child that gets it as it is or only decoded. */
export function unmaskings(top: ModuleTree, name: string): SourceLocation[] {
  const asItIs =
    (_module: ModuleTree, variable: string) =>
    (argument: Attribute): boolean =>
      [`var.${variable}`, `base64decode(var.${variable})`].includes(argument.source.replace(/^"?\$\{|\}"?$|\s/g, ""));
  return follow(top, name, asItIs).flatMap(([{ blocks }, variable]) =>
    blocks.flatMap(attributesIn).flatMap(({ place, unmasked }) => (unmasked.includes(variable) ? [place] : [])),
  );
}

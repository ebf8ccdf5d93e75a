/** Commands that a shell reads back as the same words. */
export interface Suggester {
  ctl(...words: string[]): string;
  kubectl(...words: string[]): string;
  in(namespace: string): Suggester;
}

/** A `<PLACEHOLDER>` is left bare, so that a shell refuses the command until it is filled in. */
export function shellWord(word: string): string {
  return /^([\w@%+=:,./-]|<[A-Z_]+>)+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function suggester(
  program: string,
  { namespace, context, kubeconfig }: { namespace?: string; context?: string; kubeconfig?: string },
): Suggester {
  const flags = Object.entries({ "-n": namespace, "--context": context, "--kubeconfig": kubeconfig }).flatMap(
    ([flag, value]) => (value ? [flag, value] : []),
  );
  const line = (head: string, words: string[]): string => [head, ...[...words, ...flags].map(shellWord)].join(" ");
  return {
    ctl: (...words) => line(program, words),
    kubectl: (...words) => line("kubectl", words),
    in: (other) => suggester(program, { namespace: other, context, kubeconfig }),
  };
}

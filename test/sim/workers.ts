function sum(left, right) {
  if (typeof right === "number") return (left ?? 0) + right;
  return { ...left, ...Object.fromEntries(Object.entries(right).map(([key, one]) => [key, sum(left?.[key], one)])) };
}

/** Runs this command in several processes, and adds up their totals. The first to fail is shown, and ends the others. */
export async function runWorkers(workers) {
  const children = Array.from({ length: workers }, (_, worker) =>
    Bun.spawn([...process.argv, `--workers=${workers}`, `--worker=${worker}`], { stderr: "inherit" }),
  );
  const stop = () => {
    for (const child of children) child.kill();
  };
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, stop);
  const totalsOf = async (child) => {
    const output = await child.stdout.text();
    if ((await child.exited) === 0) return JSON.parse(output);
    stop();
    await Bun.write(Bun.stdout, output);
  };
  const totals = await Promise.all(children.map(totalsOf));
  return totals.includes(undefined) ? undefined : totals.reduce(sum);
}

const git = Bun.which("git") ? Bun.spawnSync(["git", "rev-parse", "--short=12", "HEAD"]) : undefined;
const commit = git?.success ? git.stdout.toString().trim() : "unknown";

await Bun.build({
  entrypoints: ["cmd/main.ts"],
  // Bytecode and splitting keep the subcommands lazy, so each pays only for what it loads.
  format: "esm",
  minify: true,
  bytecode: true,
  splitting: true,
  define: { CAPTF_COMMIT: JSON.stringify(commit) },
  // The runner's working directory belongs to a module, which must not get to configure Bun.
  compile: { outfile: "dist/captf", autoloadDotenv: false, autoloadBunfig: false },
});

export {};

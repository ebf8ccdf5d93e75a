const git = Bun.which("git") ? Bun.spawnSync(["git", "rev-parse", "--short=12", "HEAD"]) : undefined;
const commit = git?.success ? git.stdout.toString().trim() : "unknown";

export interface Platform {
  os: "linux" | "darwin";
  architecture: "amd64" | "arm64";
}

/** Writes the executable, by default for this machine. Bun fetches its own build for any other platform. */
export async function compile(outfile: string, platform?: Platform): Promise<void> {
  const target = platform && (`bun-${platform.os}-${platform.architecture === "amd64" ? "x64" : "arm64"}` as const);
  await Bun.build({
    entrypoints: ["cmd/main.ts"],
    // Bytecode and splitting keep the subcommands lazy, so each pays only for what it loads.
    format: "esm",
    minify: true,
    bytecode: true,
    splitting: true,
    define: { CAPTF_COMMIT: JSON.stringify(commit) },
    // The runner's working directory belongs to a module, which must not get to configure Bun.
    compile: { outfile, ...(target && { target }), autoloadDotenv: false, autoloadBunfig: false },
  });
}

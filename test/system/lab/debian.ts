import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../../lib/encoding/json.ts";
import { cacheDirectory } from "../../../lib/sandbox/programs.ts";

const PACKAGES = [
  ...["containerd", "runc", "containernetworking-plugins", "busybox-static", "musl", "cloud-init"],
  // Debian calls these essential, so no package says that it needs them.
  ...["base-files", "base-passwd", "bash", "dash", "coreutils", "libc-bin", "mount", "util-linux"],
];

/** A root file system with those packages and all that they need. They are unpacked, so no service starts. */
export async function debianRoot() {
  const root = join(cacheDirectory(), `debian-${fingerprint(PACKAGES)}`);
  if (existsSync(root)) return root;
  console.error(`Unpacking from Debian into ${root}, once: ${PACKAGES.join(" ")}`);
  mkdirSync(cacheDirectory(), { recursive: true });
  const work = mkdtempSync(`${root}.`);
  const [archives, unpacked] = [join(work, "archives"), join(work, "root")];
  mkdirSync(join(archives, "partial"), { recursive: true });
  const nothingInstalled = ["-o", "Dir::State::status=/dev/null", "-o", `Dir::Cache::archives=${archives}`];
  await Bun.$`apt-get update -qq`.quiet();
  await Bun.$`apt-get install -qq --download-only --no-install-recommends ${nothingInstalled} ${PACKAGES}`.quiet();
  for (const file of readdirSync(archives).filter((name) => name.endsWith(".deb")))
    await Bun.$`dpkg-deb -x ${join(archives, file)} ${unpacked}`;
  // Or cloud-init would be compiled again at each boot.
  await Bun.$`chroot ${unpacked} /usr/bin/python3 -m compileall -q /usr/lib`.quiet();
  renameSync(unpacked, root);
  rmSync(work, { recursive: true });
  return root;
}

/** The files of one package of Debian's next release. The machine's own package lists stay as they are. */
export async function fromDebianTesting(name) {
  const root = join(cacheDirectory(), `debian-forky-${name}`);
  if (existsSync(root)) return root;
  const work = mkdtempSync(`${root}.`);
  mkdirSync(join(work, "lists/partial"), { recursive: true });
  writeFileSync(join(work, "sources.list"), "deb http://deb.debian.org/debian forky main\n");
  const places = [
    `Etc::sourcelist=${work}/sources.list`,
    "Etc::sourceparts=-",
    `State::lists=${work}/lists`,
    `Cache=${work}`,
  ];
  const options = places.flatMap((place) => ["-o", `Dir::${place}`]);
  await Bun.$`apt-get update -qq ${options} && apt-get download -qq ${options} ${name} && dpkg-deb -x *.deb root`
    .cwd(work)
    .quiet();
  renameSync(join(work, "root"), root);
  rmSync(work, { recursive: true });
  return root;
}

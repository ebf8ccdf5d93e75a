import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { makeImage } from "../../../lib/oci/image.ts";
import { pushImage } from "../../../lib/oci/push.ts";
import { CAPTF, mustRun, pinnedPrefix, ROOT, scratch } from "../../support/programs.ts";
import { debianRoot } from "../lab/debian.ts";
import { oldGlibc } from "./programs.ts";

const program = (path, source) => ({ path, from: source, executable: true });

/** Builds and pushes the manager's image as a release does. */
export async function pushManager({ host }) {
  const name = `${host}/captf:test`;
  await mustRun([process.execPath, "build.ts", "--image", name, "--push"], { cwd: ROOT });
  return name;
}

/** A pause image, and two that stand for Alpine and for a distribution whose glibc is older than the runner's. */
export async function pushBases({ host }) {
  const [debian, sysroot] = [await debianRoot(), await oldGlibc()];
  const busybox = [
    program("/bin/busybox", join(debian, "bin/busybox")),
    ...["sh", "wget", "head", "tail", "httpd", "sleep", "echo"].map((name) => ({
      path: `/bin/${name}`,
      link: "busybox",
    })),
  ];
  const glibc = [
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "libresolv.so.2",
    "libnss_files.so.2",
    "libnss_dns.so.2",
  ];
  const push = async (name, files, settings) => {
    await pushImage(`${host}/${name}:base`, [await makeImage([busybox, files], { Env: ["PATH=/bin"], ...settings })]);
    return `${host}/${name}:base`;
  };
  return {
    pause: await push("pause", [], { Entrypoint: ["/bin/sleep", "infinity"], User: "65535" }),
    musl: await push("musl", [program("/lib/ld-musl-x86_64.so.1", join(debian, "lib/x86_64-linux-musl/libc.so"))]),
    glibc: await push(
      "glibc",
      [
        ...glibc.map((name) => program(`/lib64/${name}`, join(sysroot, "lib64", name))),
        { path: "/etc/nsswitch.conf", content: "hosts: files mdns4_minimal [NOTFOUND=return] dns myhostname\n" },
      ],
      { Env: ["PATH=/bin", "LD_LIBRARY_PATH=/lib64"] },
    ),
  };
}

/** Makes an image of what `module init` writes, plus some HCL, and returns its name. */
export async function pushModule({ host }, name, role, { more = "", base = undefined, runtime = "tofu" } = {}) {
  const directory = scratch("module");
  await mustRun([CAPTF, "ctl", "module", "init", directory, "--role", role]);
  appendFileSync(join(directory, "main.tf"), more);
  const providers = join(await pinnedPrefix(), "plugins");
  const flags = [`--role=${role}`, `--tag=${host}/${name}`, `--runtime=${runtime}`, `--providers=${providers}`];
  await mustRun([CAPTF, "ctl", "module", "build", directory, ...flags, ...(base ? [`--base=${base}`] : []), "--push"]);
  return `${host}/${name}`;
}

import { join } from "node:path";
import { makeImage } from "../../../../lib/oci/image.ts";
import { pushImage } from "../../../../lib/oci/push.ts";
import { mustRun, pinnedPrefix } from "../../../support/programs.ts";
import { debianRoot } from "../debian.ts";
import { goPrograms } from "../go.ts";

export const KUBERNETES_VERSION = "v1.34.3";
const LOADER = "/lib64/ld-linux-x86-64.so.2";
const IDLE = "trap exit TERM; sleep infinity & wait";

const program = (path, from) => ({ path, from, executable: true });
const script = (path, text) => ({ path, content: `#!/bin/sh\n${text}\n`, executable: true });

/**
 * Pushes the images that kubeadm asks for, and the one of add-on.yaml, each under its path. Returns the pause image.
 * kube-proxy and CoreDNS only pass their probes: the real kube-proxy changes settings of the whole host.
 */
export async function pushKubernetesImages({ host }) {
  const [bin, busybox] = [join(await pinnedPrefix(), "bin"), join(await debianRoot(), "bin/busybox")];
  const applets = ["sh", "sleep", "httpd", "wget", "touch", "cat", "ip"];
  const base = await makeImage(
    [
      [
        program(LOADER, LOADER),
        program("/bin/busybox", busybox),
        ...applets.map((name) => ({ path: `/bin/${name}`, link: "busybox" })),
      ],
    ],
    { Env: ["PATH=/bin"], Entrypoint: ["/bin/main"] },
  );
  const files = {
    pause: script("/bin/main", IDLE),
    etcd: program("/bin/etcd", join(await goPrograms(), "bin/etcd")),
    "kube-proxy": script("/usr/local/bin/kube-proxy", IDLE),
    coredns: script("/bin/main", `cd /dev/shm; touch health ready; httpd -p 8080; httpd -p 8181; ${IDLE}`),
  };
  const wanted = await mustRun(["kubeadm", "config", "images", "list", `--kubernetes-version=${KUBERNETES_VERSION}`]);
  const images = [...wanted.trim().split("\n"), "registry.test/kubectl:v1"];
  await Promise.all(
    images.map(async (image) => {
      const [, path, name] = /\/((?:.*\/)?(.*):.*)/.exec(image);
      const file = files[name] ?? program(`/bin/${name}`, join(bin, name));
      await pushImage(`${host}/${path}`, [await makeImage([[file]], {}, base)]);
    }),
  );
  return images.find((image) => image.includes("/pause:"));
}

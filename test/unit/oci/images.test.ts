import { describe, expect, test } from "bun:test";
import { existsSync, lstatSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { declaredLabels } from "../../../lib/module/build/labels.ts";
import { systemFiles } from "../../../lib/module/build/system.ts";
import { dropVersion } from "../../../lib/module/build/versions.ts";
import { writeArchive } from "../../../lib/oci/archive.ts";
import { contentInMemory } from "../../../lib/oci/content.ts";
import { dockerLogins } from "../../../lib/oci/docker-config.ts";
import { makeImage } from "../../../lib/oci/image.ts";
import { makeLayer } from "../../../lib/oci/layer.ts";
import { isTag } from "../../../lib/oci/location.ts";
import { MEDIA } from "../../../lib/oci/manifest.ts";
import { fileTreeOf } from "../../../lib/oci/tree.ts";
import { unpackImage } from "../../../lib/oci/unpack.ts";
import { mustRun, pinnedPrefix, scratch } from "../../support/programs.ts";

const file = (path, content = path) => ({ path, content });

/** A layer as another builder might write it: in the order given, with names as they are. */
async function foreignLayer(headers, compress = (bytes) => bytes) {
  const tar = pack();
  for (const { content = "", ...header } of headers) tar.entry(header, content);
  tar.finalize();
  const plain = await buffer(tar);
  return { ...contentInMemory(MEDIA.layer, Buffer.from(compress(plain))), diffId: contentInMemory("", plain).digest };
}

async function archiveOf(layers, name = "localhost/test:v1") {
  const archive = join(scratch(), "image.tar");
  await writeArchive(archive, name, [{ ...(await makeImage([], { Labels: { a: "b" } })), layers }]);
  return archive;
}

/** Every file written, anywhere in a directory three levels above the one given to unpackImage. */
async function unpacked(layers, options = {}) {
  const top = scratch();
  await unpackImage(await archiveOf(await Promise.all(layers)), join(top, "a/b/c"), options);
  const paths = readdirSync(top, { recursive: true }).filter((path) => !lstatSync(join(top, path)).isDirectory());
  expect(paths.filter((path) => !lstatSync(join(top, path)).isFile())).toEqual([]);
  return Object.fromEntries(paths.map((path) => [path.replace("a/b/c", ""), readFileSync(join(top, path), "utf8")]));
}

describe("a layer", () => {
  test("depends on its files' names and content, and not on their order, times or origin", async () => {
    const from = join(scratch(), "big");
    const content = crypto.getRandomValues(new Uint8Array(60_000)).toHex().repeat(25);
    writeFileSync(from, content, { mode: 0o600 });
    const first = await makeLayer([file("a/b"), { path: "/z", from }]);
    utimesSync(from, 1, 1);
    expect((await makeLayer([{ path: "z", from }, file("/a/b", "a/b")])).digest).toBe(first.digest);
    expect((await makeLayer([file("z", content), file("a/b")])).diffId).toBe(first.diffId);
    expect((await makeLayer([file("a/b", "other"), { path: "z", from }])).digest).not.toBe(first.digest);
  });

  test("is read by tar, with its parents and its long and foreign names", async () => {
    const long = `${"d".repeat(120)}/${"é".repeat(100)}`;
    const bytes = await buffer((await makeLayer([file(long, "deep"), { path: "link", link: long }])).read());
    const cwd = scratch();
    await mustRun(["tar", "xzf", "-"], { input: bytes, cwd });
    expect(readFileSync(join(cwd, "link"), "utf8")).toBe("deep");
    expect(lstatSync(join(cwd, dirname(long))).mtimeMs).toBe(0);
  });

  test("fails on a file that is not there", () =>
    expect(makeLayer([{ path: "a", from: join(scratch(), "none") }])).rejects.toThrow("ENOENT"));
});

test("an archive carries the name as containerd spells it", async () => {
  const index = JSON.parse(await mustRun(["tar", "xOf", await archiveOf([], "short"), "index.json"]));
  expect(index.manifests[0].annotations["io.containerd.image.name"]).toBe("docker.io/library/short:latest");
});

test.each([
  ["a", true],
  ["127.0.0.1:5000/a/b_c--d:V1.0", true],
  ["[::1]:5000/a", true],
  ["", false],
  ["example.com/Upper", false],
  ["example.com/a:", false],
  ["example.com:99999/a", false],
  ["example.com/a/../b", false],
  ["https://example.com/a", false],
  [`example.com/a@sha256:${"a".repeat(64)}`, false],
])("%p can name a new image: %p", (name, good) => expect(isTag(name)).toBe(good));

describe("unpacking", () => {
  test("gives the labels, the modes, and only /captf", async () => {
    const layer = await foreignLayer(
      [{ name: "./captf/key", mode: 0o600 }, { name: "etc/passwd" }],
      Bun.zstdCompressSync,
    );
    const directory = scratch();
    const { labels, modes } = await unpackImage(await archiveOf([layer]), directory);
    expect([labels, modes.get("/captf/key"), readdirSync(directory)]).toEqual([{ a: "b" }, 0o600, ["captf"]]);
  });

  test("lets a whiteout hide the layers below it, and not its own", async () => {
    const lower = makeLayer(["captf/gone/a", "captf/module/old", "captf/kept", "captf/new"].map((path) => file(path)));
    const upper = foreignLayer([
      { name: "captf/module/new", content: "1" },
      { name: "captf/module/.wh..wh..opq" },
      { name: "captf/.wh.gone" },
      { name: "captf/new", content: "2" },
    ]);
    expect(await unpacked([lower, upper])).toEqual({
      "/captf/kept": "captf/kept",
      "/captf/module/new": "1",
      "/captf/new": "2",
    });
  });

  test("follows links within the image, across layers", async () => {
    const lower = makeLayer([file("usr/bin/tofu", "program"), { path: "bin", link: "usr/bin" }]);
    const upper = foreignLayer([
      { name: "captf/runtime", type: "symlink", linkname: "../bin/tofu" },
      { name: "captf/hard", type: "link", linkname: "usr/bin/tofu" },
    ]);
    expect(await unpacked([lower, upper])).toEqual({ "/captf/runtime": "program", "/captf/hard": "program" });
  });

  test("neither writes nor reads outside its directory, and ends on loops", async () => {
    const outside = scratch();
    writeFileSync(join(outside, "secret"), "secret");
    const layer = foreignLayer([
      { name: "../../captf/climbed", content: "in" },
      { name: "captf/../../escaped" },
      { name: "captf/read", type: "symlink", linkname: join(outside, "secret") },
      { name: "captf/hard", type: "link", linkname: join(outside, "secret") },
      { name: "captf/door", type: "symlink", linkname: outside },
      { name: "captf/door/planted", content: "in" },
      { name: "captf/loop", type: "symlink", linkname: "loop" },
      { name: "captf/self", type: "symlink", linkname: "." },
      { name: "captf/pipe", type: "fifo" },
    ]);
    expect(await unpacked([layer])).toEqual({ "/captf/climbed": "in", "/captf/door/planted": "in" });
    expect(readdirSync(outside)).toEqual(["secret"]);
  });

  test("counts each copy against its limit, before it writes", async () => {
    const layer = await makeLayer([file("captf/a", "x".repeat(600)), { path: "captf/b", link: "a" }]);
    const directory = scratch();
    await expect(unpackImage(await archiveOf([layer]), directory, { maxBytes: 1000 })).rejects.toThrow("1000 bytes");
    expect(existsSync(join(directory, "captf"))).toBe(false);
  });

  test.each([
    ["cut short", (bytes) => bytes.subarray(0, 700), "not a whole, uncompressed tar file"],
    ["that is empty", () => "", "it has no index.json"],
    ["of text", () => "text\n".repeat(500), "not a whole, uncompressed tar file"],
    [
      "with a changed byte",
      (bytes) => bytes.toString("latin1").replace('"a":"b"', '"a":"c"'),
      "does not match its digest",
    ],
  ])("refuses an archive %s", async (_what, damage, message) => {
    const archive = await archiveOf([]);
    writeFileSync(archive, damage(readFileSync(archive)), "latin1");
    await expect(unpackImage(archive, scratch())).rejects.toThrow(message);
  });

  test("asks no registry for a file that is missing", () =>
    expect(unpackImage("no-such-image.tar", scratch())).rejects.toThrow("neither a file nor an image's name"));
});

describe("Docker's config", () => {
  const HELPERS = {
    echo: `printf '{"Username":"%s","Secret":"s"}' "$(cat)"`,
    empty: "echo credentials not found in native keychain; exit 1",
    broken: "echo a-secret; exit 3",
  };
  async function logins(config, image = "example.com/a") {
    const directory = scratch();
    writeFileSync(join(directory, "config.json"), typeof config === "string" ? config : JSON.stringify(config));
    for (const [name, script] of Object.entries(HELPERS))
      writeFileSync(join(directory, `docker-credential-${name}`), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const env = { DOCKER_CONFIG: directory, PATH: `${directory}:/usr/bin:/bin` };
    return (await dockerLogins(image, { env })).map(atob);
  }
  const auths = { "example.com": { auth: btoa("u:p") } };

  test.each([
    ["", []],
    [{ auths }, ["u:p"]],
    [{ auths, credsStore: "empty" }, ["u:p"]],
    [{ credsStore: "broken", credHelpers: { "example.com": "echo" } }, ["example.com:s"]],
    [{ credHelpers: { "other.example.com": "echo" } }, []],
    [{ auths: { "https://example.com/v1/": { identitytoken: "t" } } }, ["<token>:t"]],
  ])("%j gives %j", async (config, expected) => expect(await logins(config)).toEqual(expected));

  test("names Docker Hub to a helper as Docker does", async () =>
    expect(await logins({ credsStore: "echo" }, "alpine")).toEqual(["https://index.docker.io/v1/:s"]));

  test.each([
    ["{", /is not a Docker configuration$/],
    [{ credsStore: "absent" }, /docker-credential-absent, which is not on PATH$/],
    [{ credsStore: "broken" }, /^docker-credential-broken gave no login for example.com \(exit code 3\)$/],
  ])("%j is refused", (config, message) => expect(logins(config)).rejects.toThrow(message));
});

describe("a module's image", () => {
  test.each([
    [{ role: "cluster", capacity: { cpu: "4" } }, "for --role machine"],
    [{ role: "machine", capacity: { cpu: "four" } }, "--capacity takes"],
    [{ role: "machine", nodeInfo: { architecture: "x86" } }, "--node-info takes"],
    [{ role: "machine", nodeInfo: { os: "linux" } }, "--node-info takes"],
  ])("is not labelled %j", (declared, message) => expect(() => declaredLabels(declared)).toThrow(message));

  test.each([
    [
      "a.tf",
      'module "b" {\r\n  version = "1"\r\n}\r\nmodule a {\r\n  # é\r\n  version = (\r\n"2")\r\n  x = { version = 3 }\r\n}\r\n',
      'module "b" {\r\n  version = "1"\r\n}\r\nmodule a {\r\n  # é\r\n\n\n  x = { version = 3 }\r\n}\r\n',
    ],
    [
      "a.tf.json",
      '{"module": [{"a": {"version": "2", "x": 9007199254740993}}]}',
      '{\n  "module": [\n    {\n      "a": {\n        "x": 9007199254740993\n      }\n    }\n  ]\n}\n',
    ],
  ])("loses the version of a vendored call in %s, and nothing else", (name, before, after) => {
    const directory = scratch();
    writeFileSync(join(directory, name), before);
    dropVersion(directory, "a");
    expect(readFileSync(join(directory, name), "utf8")).toBe(after);
  });

  describe.skipIf(process.platform !== "linux")("gets of the system", () => {
    const pathsFor = async (program, base = []) =>
      systemFiles([program], await fileTreeOf([await makeLayer(base)])).map(({ path }) => path);
    const tofu = async () => join(await pinnedPrefix(), "bin/tofu");

    test("only what the base lacks, and through the base's links", async () => {
      const [roots, loader] = await pathsFor(await tofu());
      expect([roots, loader]).toEqual(["/etc/ssl/certs/ca-certificates.crt", expect.stringMatching(/\/ld-linux/)]);
      expect(await pathsFor(await tofu(), [file("/etc/ssl/cert.pem"), file(loader)])).toEqual([]);
      expect(await pathsFor(await tofu(), [file(roots), { path: dirname(loader), link: "usr/x" }])).toEqual([
        loader.replace(dirname(loader), "/usr/x"),
      ]);
    });

    test("no libc, and says which a program needs", () =>
      expect(pathsFor(process.execPath)).rejects.toThrow(/needs libc\.so\.6, .*pass a --base/));
  });
});

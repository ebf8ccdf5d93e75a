import { describe, expect, test } from "bun:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { parseChangeCounts, summarizeErrors } from "../../../lib/runner/diagnostics.ts";
import { runtimeEnvironment } from "../../../lib/runner/environment.ts";
import { maskFor } from "../../../lib/runner/mask.ts";
import { decompress, PART_BYTES, parseState } from "../../../lib/state/codec.ts";
import { noise, stateText } from "../../support/states.ts";

describe("masking", () => {
  test.each([
    [{ KEY: "hunter2!" }, "key=hunter2!.", "key=***."],
    [
      { AWS_REGION: "eu-west-1", AWS_PROFILE: "production", SHORT: "abc" },
      "eu-west-1 production abc abcd",
      "eu-west-1 production *** abcd",
    ],
    [{ USE_FIPS: "true", RETRIES: "3" }, "true after 3 tries", "true after 3 tries"],
    [{ PIN: "48151" }, "pin=48151, port 481516", "pin=***, port 481516"],
    [{ KEY: "p@ss w/rd+1" }, "p%40ss%20w%2Frd%2B1 p%40ss+w%2Frd%2B1 cEBzcyB3L3JkKzE=", "*** *** ***"],
    [{ credentials_file: "contents-of-it", GITLAB_TOKEN_PROJECT: "glpat-1" }, "contents-of-it glpat-1", "*** ***"],
    [
      { KEY_FILE: "/var/run/captf/credentials/key" },
      "/var/run/captf/credentials/key",
      "/var/run/captf/credentials/key",
    ],
    [
      { credentials: "[default]\r\nregion = eu-west-1\r\naws_secret_access_key = wJalrXUt\r\n" },
      "eu-west-1 wJalrXUt",
      "eu-west-1 ***",
    ],
    [{ "clouds.yaml": 'auth:\n  password: "s3cret pass"\n' }, "bad password s3cret pass", "bad password ***"],
    [
      { "key.json": '{"a": {"key": "line-one\\nline-two"}, "project_id": "my-project"}' },
      "my-project line-two",
      "my-project ***",
    ],
    [{ KEY: 'a"b<c>&d' }, 'a\\"b\\u003cc\\u003e\\u0026d', "***"],
    [{ DATABASE: "postgres://user:pa55word@db/x" }, "auth failed for pa55word", "auth failed for ***"],
  ])("with %j", (named, text, masked) => {
    expect(maskFor({ named, values: [] })(text)).toBe(masked);
  });

  test("a secret cannot be read from the base64 of a text that holds it, wherever it begins", () => {
    const property = fc.property(fc.string(), fc.stringMatching(/^[a-z0-9]{12,40}$/), (before, secret) => {
      const encoded = Buffer.from(`${before}${secret}\n`).toString("base64");
      const masked = maskFor({ named: {}, values: [secret] })(encoded);
      return masked.includes("***") && masked.length <= encoded.length - secret.length;
    });
    fc.assert(property);
  });

  test("covers every part of a sensitive variable, whatever its keys are called", () => {
    const mask = maskFor({ named: {}, values: [{ region: "a-secret-place", list: [12345678] }] });
    expect(mask("a-secret-place 12345678")).toBe("*** ***");
  });

  test("hides any secret, plain or escaped", () => {
    const secret = fc.string({ minLength: 8 }).filter((value) => value.trim().length >= 8 && !value.includes("*"));
    const property = fc.property(secret, (value) => {
      const masked = maskFor({ named: {}, values: [value] })(`${value}\u00a7${JSON.stringify(value)}`);
      return !masked.includes(value.trim()) && !masked.includes(JSON.stringify(value.trim()).slice(1, -1));
    });
    fc.assert(property, { numRuns: 1000 });
  });
});

test("a summary has headings, addresses and the module's own words, and no other text", () => {
  const stderr = `
Error: creating instance

  with module.role.cloud_instance.a["x"],
  on main.tf line 1, in resource "cloud_instance" "a":

request body: private

Warning: deprecated

private

Error: Resource precondition failed

  on main.tf line 14:
    │ var.n is "private"

The module says
no.
`;
  expect(summarizeErrors(stderr)).toBe(
    'creating instance (module.role.cloud_instance.a["x"], main.tf:1); Resource precondition failed (main.tf:14): The module says no.',
  );
  expect(parseChangeCounts("Apply complete! Resources: 4 imported, 1 added, 2 changed, 3 destroyed.")).toEqual({
    add: 1,
    change: 2,
    destroy: 3,
    import: 4,
  });
});

test("the runtime inherits nothing that would steer it", () => {
  const passing = {
    TF_LOG: "debug",
    TF_TOKEN_a_b: "t",
    HTTPS_PROXY: "p",
    AWS_ROLE_ARN: "r",
    KUBERNETES_SERVICE_HOST: "h",
  };
  const { env, dropped } = runtimeEnvironment(
    { ...passing, TF_WORKSPACE: "x", KUBE_HOST: "x", BUN_INSPECT: "x", BUN_OPTIONS: "", HOME: "/root" },
    "/w",
    "/w/rc",
  );
  expect(env).toEqual({
    ...passing,
    HOME: "/w",
    TF_DATA_DIR: "/w/data",
    TF_IN_AUTOMATION: "1",
    TF_INPUT: "0",
    TF_STATE_PERSIST_INTERVAL: "9223372037",
    CHECKPOINT_DISABLE: "1",
    TF_CLI_CONFIG_FILE: "/w/rc",
  });
  expect(dropped).toEqual(["TF_WORKSPACE", "KUBE_HOST", "BUN_INSPECT"]);
});

describe("a state", () => {
  test("counts the instances of managed resources", () => {
    const resources = [
      { mode: "managed", instances: [{}, {}] },
      { mode: "managed", instances: [] },
      { mode: "data", instances: [{}] },
    ];
    expect(parseState(stateText({ resources }))).toMatchObject({ is: "read", resources: 2, serial: 1 });
  });

  test.each([
    [Buffer.alloc(0), "corrupt"],
    [stateText().subarray(0, 40), "corrupt"],
    [stateText({ version: 3 }), "corrupt"],
    [stateText({ lineage: "" }), "corrupt"],
    [Buffer.from('{"serial":1,"lineage":"l","encrypted_data":"x","encryption_version":"v0"}'), "encrypted"],
  ])("that is unfit says how (%#)", (raw, is) => {
    expect(parseState(raw).is).toBe(is);
  });

  test("that does not unpack is corrupt, unless it ends where a part does", async () => {
    const packed = gzipSync(noise(1.2 * PART_BYTES));
    expect(await decompress(packed.subarray(0, PART_BYTES))).toEqual({ is: "inconsistent", why: "lacks part 1" });
    for (const bad of [packed.subarray(0, 100), Buffer.from("plain"), Buffer.alloc(0)]) {
      const unpacked = await decompress(bad);
      expect((Buffer.isBuffer(unpacked) ? parseState(unpacked) : unpacked).is).toBe("corrupt");
    }
    expect((await decompress(gzipSync(Buffer.alloc(64 * PART_BYTES + 1)))).why).toContain("unpacks to more than");
  });
});

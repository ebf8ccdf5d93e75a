import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pinnedPrefix, scratch } from "../../support/programs.ts";

const POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    // The benchmark itself, and the API server's own Lease.
    { level: "None", users: ["admin", "system:apiserver"] },
    // Reviews and token requests store nothing.
    {
      level: "None",
      resources: [
        { group: "authentication.k8s.io" },
        { group: "authorization.k8s.io" },
        { group: "", resources: ["serviceaccounts/token"] },
      ],
    },
    { level: "Metadata", verbs: ["create", "update", "patch", "delete", "deletecollection"] },
  ],
};

/** An API server's record of every write, and of who made it. */
export class AuditLog {
  directory = scratch("audit");
  file = join(this.directory, "audit.log");

  /** The variables with which a sandbox's API server writes this log. */
  async sandboxEnv() {
    const policy = join(this.directory, "policy.json");
    writeFileSync(policy, JSON.stringify(POLICY));
    const flags = `--audit-policy-file="${policy}" --audit-log-path="${this.file}" --audit-log-maxsize=4096`;
    const script = `#!/bin/sh\nexec "${await pinnedPrefix()}/bin/kube-apiserver" ${flags} "$@"\n`;
    writeFileSync(join(this.directory, "kube-apiserver"), script, { mode: 0o755 });
    return { KUBEBUILDER_ASSETS: this.directory };
  }

  get position() {
    return statSync(this.file).size;
  }

  /** Counts requests, whether or not they succeeded. `controller` is the controller's user name. */
  countSince(position, controller) {
    const lines = readFileSync(this.file).subarray(position).toString().split("\n").slice(0, -1);
    const entries = lines.map((line) => JSON.parse(line));
    const writes = entries.filter(({ objectRef }) => objectRef.resource !== "events");
    const createsPod = ({ verb, objectRef, responseStatus }) =>
      verb === "create" && objectRef.resource === "pods" && !objectRef.subresource && responseStatus.code === 201;
    return {
      writes: writes.length,
      ownWrites: writes.filter(({ user }) => user.username === controller).length,
      events: entries.length - writes.length,
      pods: writes.filter(createsPod).length,
    };
  }
}

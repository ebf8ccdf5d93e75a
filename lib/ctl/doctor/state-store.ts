import { STATE_STORE_NAME, stateStores } from "../../api/schemas/state-store.ts";
import { StoreError } from "../../store/bucket.ts";
import { openStore } from "../../store/open.ts";
import type { DoctorContext } from "./context.ts";
import type { CheckResult } from "./result.ts";
import { asUnknown, failResult, okResult, warnResult } from "./result.ts";

export async function checkStateStore({ ctl }: DoctorContext): Promise<CheckResult[]> {
  const store = await ctl.kube.get(stateStores, { name: STATE_STORE_NAME });
  if (!store) {
    const message = "There is no TerraformStateStore, so every state is lost with this management cluster.";
    return [warnResult(message, { does: "Set one up, as docs/guides/state-store.md says" })];
  }
  const subject = `terraformstatestore/${STATE_STORE_NAME}`;
  const next = {
    does: "Fix the bucket, the store or its Secrets",
    command: ctl.suggest("").kubectl("describe", subject),
  };
  const reported = (store.status?.conditions ?? []).flatMap(({ status, message }) =>
    status === "False" ? failResult(`The manager reports: ${message}`, next, subject) : [],
  );
  try {
    await (await openStore(ctl.kube, store)).probe(ctl.now());
  } catch (error) {
    if (error instanceof StoreError)
      return [failResult(`The store cannot be used from here: ${error.message}.`, next, subject), ...reported];
    return [...asUnknown("The bucket was not tried", subject)(error), ...reported];
  }
  return [
    okResult(`A file was written to the bucket ${store.spec.bucket}, read back and decrypted.`, subject),
    ...reported,
  ];
}

import { reading } from "./common.ts";

export const doctor = reading(
  {
    meta: {
      description: "Check the installation, and whether clusterctl move is safe now. Exits with 1 when a check fails.",
    },
    examples: ["-A", "-n prod -o json"],
    fleetWide: true,
  },
  async (ctl) => (await import("../../lib/ctl/doctor/index.ts")).runDoctor(ctl),
);

import type { Role } from "./adapter.ts";
import { clusterRole } from "./cluster.ts";
import { machineRole } from "./machine.ts";
import { poolRole } from "./pool.ts";

export const ROLES: Role[] = [clusterRole, machineRole, poolRole];

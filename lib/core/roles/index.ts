import { clusterRole } from "./cluster.ts";
import { machineRole } from "./machine.ts";
import { poolRole } from "./pool.ts";
import type { Role } from "./role.ts";

export const ROLES: Role[] = [clusterRole, machineRole, poolRole];

import { testChaos } from "./chaos.ts";

testChaos({ machines: 3, span: 15_000, pause: 2000 });

import { testChaos } from "./chaos.ts";

testChaos({ machines: 50, span: 240_000, pause: 5000 });

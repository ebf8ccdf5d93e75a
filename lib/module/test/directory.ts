import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseOrUndefined } from "../../encoding/json.ts";
import { writeFileAtomic } from "../../io/atomic-write.ts";
import { ROLE_NAMES } from "../../kinds/index.ts";
import type { StateBackend, StateVersion } from "../../runner/backend.ts";
import { workingDirectoryIn } from "../../runner/working-directory.ts";
import { emptyState, parseState } from "../../state/codec.ts";
import { stateHome } from "../../term/state-directory.ts";
import { MAIN_FILE, VALUES_FILE } from "../../workspace/inputs/render.ts";

const SETUP_FILE = "test.json";
const STATE_FILE = "terraform.tfstate";
const LOCK_FILE = "lock";
const UNSAVED_FILE = "unsaved";

/** All that a run needs, so that another process can do the destroy. */
const setupFile = z.object({
  version: z.literal(1),
  role: z.enum(ROLE_NAMES),
  name: z.string(),
  module: z.string(),
  runtime: z.string(),
  /** Set for the root layout. */
  root: z
    .object({
      context: z.string(),
      runtime: z.enum(["tofu", "terraform"]),
      workspace: z.string().optional(),
      include: z.array(z.string()).optional(),
    })
    .optional(),
  files: z.object({ [MAIN_FILE]: z.string(), [VALUES_FILE]: z.string() }),
});

export type TestSetup = z.infer<typeof setupFile>;

const testsHome = (): string => stateHome("module-tests");

const contentOf = (file: string): Buffer => (existsSync(file) ? readFileSync(file) : Buffer.alloc(0));

function liveHolder(path: string): number | undefined {
  const pid = Number(contentOf(join(path, LOCK_FILE)).toString());
  try {
    return pid > 0 && process.kill(pid, 0) ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** The directories of tests that left resources behind, or were killed. */
export function unfinishedTests(): string[] {
  const paths = existsSync(testsHome()) ? readdirSync(testsHome()).map((name) => join(testsHome(), name)) : [];
  return paths.filter((path) => existsSync(join(path, SETUP_FILE)) && !liveHolder(path));
}

/** One test's directory, which only its owner can read: the inputs, the state, the lock and the runtime's files. */
export class TestDirectory implements StateBackend {
  readonly work: string;
  readonly providers: string;

  private constructor(
    readonly path: string,
    readonly setup: TestSetup,
  ) {
    this.work = join(path, "work");
    this.providers = join(path, "providers");
  }

  static async create(setup: TestSetup): Promise<TestDirectory> {
    mkdirSync(testsHome(), { recursive: true });
    // The root finds the module by a relative path, which a link on the way would mislead.
    const folder = new TestDirectory(realpathSync(mkdtempSync(join(testsHome(), `${setup.name}-`))), setup);
    await folder.lock();
    await folder.save({ raw: emptyState(crypto.randomUUID()) });
    writeFileSync(join(folder.path, SETUP_FILE), JSON.stringify(setup));
    return folder;
  }

  static async open(path: string): Promise<TestDirectory> {
    const { data } = setupFile.safeParse(parseOrUndefined(contentOf(join(path, SETUP_FILE)).toString()));
    if (!data) throw new Error(`${path} is not a directory left by module test; those are in ${testsHome()}`);
    const folder = new TestDirectory(realpathSync(path), data);
    await folder.lock();
    return folder;
  }

  /** Whether an apply may have made something that no state lists. A file, so that it outlasts a killed process. */
  get unsaved(): boolean {
    return existsSync(join(this.path, UNSAVED_FILE));
  }

  set unsaved(unsaved: boolean) {
    if (unsaved) writeFileSync(join(this.path, UNSAVED_FILE), "");
    else rmSync(join(this.path, UNSAVED_FILE), { force: true });
  }

  /** The lock lasts as long as this process. */
  async lock(): Promise<void> {
    const holder = liveHolder(this.path);
    const file = join(this.path, LOCK_FILE);
    if (holder === process.pid) return;
    if (holder) throw new Error(`the process ${holder} is using ${this.path}; if that is not captf, remove ${file}`);
    rmSync(file, { force: true });
    writeFileSync(file, String(process.pid), { flag: "wx" });
  }

  /** If captf was killed, the runtime's own file can be ahead of the stored one. */
  async fetch(): Promise<StateVersion> {
    const stored = join(this.path, STATE_FILE);
    const [kept, working] = [stored, workingDirectoryIn(this.work).stateFile].map(contentOf).map((raw) => {
      const state = parseState(raw);
      return state.is === "read" ? { ...state, raw } : undefined;
    });
    if (!kept) throw new Error(`${stored} is not a state that can be read`);
    return working?.lineage === kept.lineage && working.serial > kept.serial ? working : kept;
  }

  async save({ raw }: Pick<StateVersion, "raw">): Promise<void> {
    writeFileAtomic(join(this.path, STATE_FILE), raw);
  }

  /** Not needed: `unsaved` records an apply that was killed. */
  async saveProgress(): Promise<void> {}

  /** The plan is in the log, and nobody is there to approve it. */
  async savePlanText(): Promise<void> {}

  remove(): void {
    rmSync(this.path, { recursive: true, force: true });
  }
}

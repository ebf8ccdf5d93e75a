import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import type { OutputOptions, RuntimeExit, RuntimeOptions } from "./runtime.ts";
import { spawnRuntime } from "./runtime.ts";

/** The machine that a run works on: its environment, its files, and the Terraform or OpenTofu process. */
export interface RunnerHost {
  env: NodeJS.ProcessEnv;
  exists(path: string): boolean;
  read(file: string): Buffer;
  write(file: string, content: Buffer | string): void;
  /** A text that changes whenever the file does. Undefined if there is no such file. */
  fileVersion(file: string): string | undefined;
  isExecutable(file: string): boolean;
  /** Empty if the directory cannot be read. */
  list(directory: string): string[];
  /** Only its owner may read it. */
  makeDirectory(path: string): void;
  spawn(options: RuntimeOptions & OutputOptions, args: string[]): Promise<RuntimeExit>;
}

export const LOCAL_HOST: RunnerHost = {
  env: process.env,
  exists: existsSync,
  read: (file) => readFileSync(file),
  write: writeFileSync,
  fileVersion(file) {
    const stat = statSync(file, { throwIfNoEntry: false });
    return stat && `${stat.ino}/${stat.size}/${stat.mtimeMs}`;
  },
  isExecutable(file) {
    try {
      accessSync(file, constants.X_OK);
      return statSync(file).isFile();
    } catch {
      return false;
    }
  },
  list(directory) {
    try {
      return readdirSync(directory);
    } catch {
      return [];
    }
  },
  makeDirectory: (path) => void mkdirSync(path, { recursive: true, mode: 0o700 }),
  spawn: spawnRuntime,
};

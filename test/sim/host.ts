import { runModelRuntime } from "./runtime.ts";

/** One pod's files, in memory, and the model's runtime in place of OpenTofu. */
export class ModelHost {
  env = {};
  private readonly files = new Map();
  private writes = 0;

  constructor(private readonly runner) {}

  exists(path) {
    return this.files.has(path);
  }
  read(file) {
    return this.files.get(file).content;
  }
  readJson(file) {
    return JSON.parse(this.read(file).toString());
  }
  write(file, content) {
    this.files.set(file, { content: Buffer.from(content), version: String(++this.writes) });
  }
  fileVersion(file) {
    return this.files.get(file)?.version;
  }
  isExecutable() {
    return true;
  }
  list() {
    return ["main.tf"];
  }
  makeDirectory() {}
  spawn(options, args) {
    return runModelRuntime(this.runner, options, args);
  }
}

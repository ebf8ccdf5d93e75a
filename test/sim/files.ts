/** What lib/runner gets in place of node:fs. */
export const files = new Map();
let writes = 0;

export const constants = {};
export const accessSync = () => {};
export const mkdirSync = () => {};
export const readdirSync = () => ["main.tf"];
export const existsSync = (path) => files.has(path);
export const statSync = (path) => files.get(path);

export function readFileSync(path, encoding = undefined) {
  const { content } = files.get(path);
  return encoding ? content.toString(encoding) : content;
}

export function writeFileSync(path, content) {
  files.set(path, { content: Buffer.from(content), mtimeMs: ++writes, isFile: () => true });
}

import { writeSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import type { Style } from "./layout.ts";

export interface OutputStream extends Style {
  write(text: string | Uint8Array): void;
  /** Set on a terminal. */
  rows?: number;
}

export interface Terminal {
  out: OutputStream;
  err: OutputStream;
  /** Set when a person can answer. The end of the input is an empty answer. */
  ask?(question: string): Promise<string>;
}

/** Synchronous, so that the exit cuts nothing short. A reader that has left, such as `head`, is no failure. */
function writeAll(fd: number, content: string | Uint8Array): void {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += writeSync(fd, bytes, sent);
    } catch (error) {
      const { code } = error as { code?: string };
      if (code === "EPIPE") return;
      if (code !== "EAGAIN") throw error;
      Bun.sleepSync(1);
    }
  }
}

function streamOf(stream: NodeJS.WriteStream & { fd: number }, env: NodeJS.ProcessEnv): OutputStream {
  return {
    write: (content) => writeAll(stream.fd, content),
    colour: Boolean(stream.isTTY) && !env.NO_COLOR && env.TERM !== "dumb",
    get width() {
      return stream.isTTY ? stream.columns || 80 : undefined;
    },
    get rows() {
      return stream.isTTY ? stream.rows || 24 : undefined;
    },
  };
}

async function ask(question: string): Promise<string> {
  writeAll(process.stderr.fd, question);
  for await (const line of createInterface({ input: process.stdin, terminal: false })) return line;
  writeAll(process.stderr.fd, "\n");
  return "";
}

export function processTerminal(): Terminal {
  const { stdin, stdout, stderr, env } = process;
  return { out: streamOf(stdout, env), err: streamOf(stderr, env), ask: stdin.isTTY ? ask : undefined };
}

export async function confirm(terminal: Terminal): Promise<void> {
  if (!terminal.ask)
    throw new Error("there is no terminal to ask on, so nothing was changed; pass --yes to go on unasked");
  if (!/^y(es)?$/i.test((await terminal.ask("\nGo on? [y/N] ")).trim()))
    throw new Error("declined; nothing was changed");
}

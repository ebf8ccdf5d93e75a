import { writeSync } from "node:fs";
import type { Style } from "./layout.ts";

export interface OutputStream extends Style {
  write(text: string | Uint8Array): void;
  /** Set on a terminal. */
  rows?: number;
}

export interface Terminal {
  out: OutputStream;
  err: OutputStream;
  /** Set when a person can answer. */
  ask?(question: string): Promise<string>;
}

/** Synchronous, so that exiting loses no output. A reader that has closed the pipe, such as `head`, is not an error. */
export function writeAll(fd: number, content: string | Uint8Array): void {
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
  return (await import("./prompt.ts")).promptLine(question);
}

export function processTerminal(): Terminal {
  const { stdin, stdout, stderr, env } = process;
  return { out: streamOf(stdout, env), err: streamOf(stderr, env), ask: stdin.isTTY ? ask : undefined };
}

export async function confirm(terminal: Terminal): Promise<void> {
  if (!terminal.ask)
    throw new Error(
      "there is no terminal to ask for confirmation on, so nothing was changed; pass --yes to skip the question",
    );
  if (!/^y(es)?$/i.test((await terminal.ask("Continue? [y/N]")).trim()))
    throw new Error("declined; nothing was changed");
}

import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import type { AuthOptions } from "./credentials.ts";

export interface OutgoingRequest {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/**
 * `fetch` joins the values of one header with commas, and the API server would take that for the name of one group.
 * Node's client gives each value a line.
 */
export function sendRepeated(
  url: URL,
  { method, headers, body, signal }: OutgoingRequest,
  { repeated, tls: { serverName, ...tls } }: AuthOptions,
  proxy: string | false | undefined,
): Promise<Response> {
  const client = url.protocol === "https:" ? https : http;
  const proxyEnv = proxy === undefined ? process.env : proxy ? { HTTP_PROXY: proxy, HTTPS_PROXY: proxy } : {};
  const agent = new client.Agent({ ...tls, servername: serverName, proxyEnv } as https.AgentOptions);
  const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
  return new Promise((resolve, reject) => {
    const options = { method, headers: { ...headers, ...repeated, ...length }, agent, signal };
    const request = client.request(url, options, (answer) => {
      const { statusCode: status, statusMessage: statusText } = answer;
      const received = Object.entries(answer.headers).map(([name, value]): [string, string] => [name, String(value)]);
      const stream = Readable.toWeb(answer) as unknown as ReadableStream;
      resolve(new Response(stream, { status, statusText, headers: received }));
    });
    request.on("error", reject).end(body);
  });
}

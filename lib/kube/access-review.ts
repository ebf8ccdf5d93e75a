import { createHash } from "node:crypto";
import type { Kube } from "./client.ts";
import { createReview, isAllowed } from "./reviews.ts";

/** The HTTP status to answer a caller with. */
type AccessStatus = 200 | 401 | 403 | 429;

interface TokenStatus {
  authenticated?: boolean;
  user?: { username?: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
}

const REMEMBER = { allowed: 30_000, refused: 5000 };
const MAX_REMEMBERED = 1000;
/** Unauthenticated callers can cause reviews, so only this many go to the API server at once. */
const MAX_UNDER_REVIEW = 8;

/** Asks the API server whose token it is and whether that user may get a path, and briefly caches the result. */
export class AccessReview {
  private readonly known = new Map<string, { verdict: Promise<AccessStatus>; until: number }>();
  private underReview = 0;

  constructor(
    private readonly kube: Kube,
    private readonly path: string,
  ) {}

  async check(authorization: string | null): Promise<AccessStatus> {
    const token = /^Bearer (\S{1,16384})$/i.exec(authorization ?? "")?.[1];
    if (!token) return 401;
    const key = createHash("sha256").update(token).digest("base64");
    const known = this.known.get(key);
    if (known && Date.now() < known.until) return known.verdict;
    if (this.underReview >= MAX_UNDER_REVIEW) return 429;

    this.known.delete(key);
    if (this.known.size >= MAX_REMEMBERED) this.known.delete(this.known.keys().next().value as string);
    const entry = { verdict: this.review(token), until: Number.POSITIVE_INFINITY };
    this.known.set(key, entry);
    this.underReview++;
    let lifetime = 0;
    try {
      const verdict = await entry.verdict;
      lifetime = verdict === 200 ? REMEMBER.allowed : REMEMBER.refused;
      return verdict;
    } finally {
      this.underReview--;
      entry.until = Date.now() + lifetime;
    }
  }

  private async review(token: string): Promise<AccessStatus> {
    const who = await createReview<TokenStatus>(this.kube, "authentication", "TokenReview", { token });
    if (!who?.authenticated) return 401;
    const { username: user, ...more } = who.user ?? {};
    const spec = { user, ...more, nonResourceAttributes: { path: this.path, verb: "get" } };
    return (await isAllowed(this.kube, spec)) ? 200 : 403;
  }
}

import { z } from "zod";
import { ADDRESS_TYPES } from "../api/contract.ts";
import { compareText } from "../encoding/text.ts";

/** Cluster API's own limits, so that what passes here can be copied upward. */
export const MAX_PROVIDER_ID_LENGTH = 512;
export const MAX_ADDRESSES = 256;
export const providerId = z.string().max(MAX_PROVIDER_ID_LENGTH);
export const domainName = z.string().min(1).max(256);

export const addressList = z
  .array(z.object({ type: z.enum(ADDRESS_TYPES), address: z.string().min(1).max(256).nullish() }).nullable())
  .max(MAX_ADDRESSES)
  .transform((entries) =>
    entries
      // A resource that has vanished leaves nulls at any depth.
      .flatMap((entry) => (entry?.address ? [{ type: entry.type, address: entry.address }] : []))
      .sort(
        (a, b) => ADDRESS_TYPES.indexOf(a.type) - ADDRESS_TYPES.indexOf(b.type) || compareText(a.address, b.address),
      ),
  );

/** How many objects are read, written or polled at once, unless the user sets a limit. */
export const CTL_CONCURRENCY = 16;

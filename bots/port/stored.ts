// Validates the JSON that the stores and the adapters read back from Redis.
import { z } from "zod";

export const addressSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.undefined()]));

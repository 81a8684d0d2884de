import { z } from "zod";
import { section } from "./values.js";

export const backup = section({
  enabled: z.boolean().default(true).describe("Make a backup each day, in `$BESOM_HOME/backups`."),
  keepDays: z.number().int().min(1).max(3650).default(7).describe("How many daily backups are kept."),
});

// A made-up conversation about a made-up project, long enough to be worth compacting.

type SampleTurn = { user: string; assistant: string };
type Resource = [name: string, fields: string, filter: string, writer: string, conflict: string, mess: string];

const OPENING: SampleTurn[] = [
  {
    user: "I am designing the API for our neighbourhood tool library, which runs on a spreadsheet today. The work is tracked in ticket LEND-4821.",
    assistant:
      "Good: a lending library is small enough to design in one sitting. Tell me the ground rules first, and then we can go through the resources one by one.",
  },
  {
    user: "One standing rule: never delete a loan record without asking me first. The insurer wants the whole history.",
    assistant: "Understood. Loan records are closed or corrected, and I will ask before anything removes one.",
  },
  {
    user: "We decided to use PostgreSQL, with plain REST and JSON on top. We also agreed on cursor paging for every list in the API.",
    assistant:
      "Both suit you. Constraints in the database will stop double bookings, and cursors stay right while volunteers add rows.",
  },
  {
    user: "The workshop door code is 7315. Staging is at https://staging.lending.example/v1. I still need to get the insurer's approval before the launch.",
    assistant: "Noted: the door code, the staging address, and the approval that the launch waits for.",
  },
];

// biome-ignore format: a table
const RESOURCES: Resource[] = [
  ["tools", "a name, a category, a shelf and a condition", "category", "volunteers", "two tools get the same label", "the same drill appears under three spellings"],
  ["members", "a display name, a contact address and a joining date", "status", "the front desk", "one address is registered twice", "whole households share a single row"],
  ["loans", "a tool, a member, a start and a due date", "member", "the front desk", "a tool that is out is lent again", "many returns were ticked off without a date"],
  ["reservations", "a tool, a member and a pick-up window", "day", "members", "two people want the ladder on one weekend", "old bookings live in cell comments"],
  ["repairs", "a tool, a fault, the parts used and an outcome", "outcome", "the repair crew", "a tool goes to the bench while it is on loan", "faults are marked only by a red background"],
  ["donations", "a description, an estimated value and a date", "year", "the treasurer", "one gift is entered by two volunteers", "values mix currencies and guesses"],
  ["shifts", "a day, opening hours and the volunteers on duty", "week", "the coordinator", "someone signs up for overlapping hours", "each month has its own tab and layout"],
  ["courses", "a topic, a date, a room and a number of places", "topic", "the coordinator", "the last place is taken twice", "waiting lists are kept in a separate file"],
  ["deposits", "a loan, an amount and how it was paid", "state", "the treasurer", "a refund is sent a second time", "cash and transfers share one column"],
  ["supplies", "a name, a unit, a price and the amount in stock", "shelf", "volunteers", "the last box of screws is sold twice", "amounts are counted in bags, boxes and grams"],
  ["inspections", "a tool, a checklist, a result and the next date", "result", "the repair crew", "two checks of one saw disagree", "results are free text such as fine or so-so"],
];

const TOPICS: ((resource: Resource) => SampleTurn)[] = [
  ([name, fields, filter]) => ({
    user: `On to ${name}. Each has ${fields}. What should this part of the API look like?`,
    assistant: `Keep it to four routes. GET /${name} lists them, newest first, and takes a ${filter} filter and a cursor. GET /${name}/{id} gives one. POST /${name} creates one from ${fields}, and answers 201 with the stored record. PATCH /${name}/{id} changes only the fields that are sent. The server sets the id and both timestamps, so a tablet with a wrong clock cannot disturb the order. I would index the ${filter} column together with the creation time, since that is the list people will open most.`,
  }),
  ([name, , , writer, conflict]) => ({
    user: `Only ${writer} should change ${name}. And what happens when ${conflict}?`,
    assistant: `Check the role in one place, before the handler runs: anyone signed in may read ${name}, and a write from outside ${writer} gets 403. For the case where ${conflict}, let a database constraint refuse the second write, because a check in code can lose the race. Answer 409 with a short reason and a link to the record that got there first. The workshop's wireless drops often, so accept an idempotency key too: a repeated request then returns the first result and changes nothing.`,
  }),
  ([name, fields, , writer, , mess]) => ({
    user: `The spreadsheet's ${name} are untidy: ${mess}. How do we bring them over?`,
    assistant: `Import in two passes. The first copies every row of ${name} into a holding table, untouched, with its row number. The second turns the clear rows into records with ${fields}, and lists the rest in a report. Since ${mess}, expect that report to be long at first. Have ${writer} correct the sheet itself and run the import again until the report is empty. That way the sheet stays the source of truth until the day you switch.`,
  }),
  ([name, , filter, writer, conflict]) => ({
    user: `Which tests would you write for ${name} before we move on?`,
    assistant: `Four, all against a real database. One creates a record and reads it back. One pages through ${name} by ${filter} while new rows arrive, and checks that none is skipped or shown twice. One sends two requests at once so that ${conflict}, and expects exactly one 409. The last tries a write from outside ${writer}, and checks that the table is unchanged. If those pass, the ${name} routes are ready for staging.`,
  }),
];

/** About 7,000 tokens. What a compaction must keep is all in the first few turns. */
export const sampleConversation = (): SampleTurn[] => [
  ...OPENING,
  ...RESOURCES.flatMap((resource) => TOPICS.map((topic) => topic(resource))),
];

/** Looks at all lanes in one step, or work that moves from one to another could be missed in both. */
const COUNT = `#!lua flags=no-writes
local due = 0
for _, key in ipairs(KEYS) do due = due + redis.call('ZCOUNT', key, '-inf', ARGV[1]) end
return { due, #redis.call('KEYS', 'besom:chat:*:fence') }`;

/** How many chats are due in these lanes within `soonMs`, and how many leases are held in any. */
export async function workIn(redis, lanes: string[], soonMs: number) {
  const keys = lanes.map((lane) => `besom:due:${lane}`);
  const [due, held] = await redis.eval(COUNT, keys.length, ...keys, Date.now() + soonMs);
  return { due, held };
}

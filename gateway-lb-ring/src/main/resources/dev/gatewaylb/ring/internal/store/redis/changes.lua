-- Reads a partition's log after the caller's cursor, and keeps the log alive.
-- Returns {head, 1, entry...}, or {head, 0} if the cursor is no longer in the log: trimmed, or lost with the data.
-- KEYS is the log and its head.
local cursor, life = unpack(ARGV)

local last = redis.call('GET', KEYS[2])
if not last or redis.call('EXISTS', KEYS[1]) == 0 then
  last = redis.call('XADD', KEYS[1], '*', 'start', '')
end
redis.call('SET', KEYS[2], last, 'PX', life)
redis.call('PEXPIRE', KEYS[1], life)

if cursor == '' or #redis.call('XRANGE', KEYS[1], cursor, cursor) == 0 then return {last, 0} end
local reply = {last, 1}
for i, entry in ipairs(redis.call('XRANGE', KEYS[1], cursor, '+')) do
  if i > 1 then reply[#reply + 1] = table.concat(entry[2], ' ') end
end
return reply

-- Reads a partition's log after the caller's cursor, and keeps the log alive.
-- Returns {head, 1, entry...}, or {head, 0} if the cursor is no longer in the log: trimmed, or lost with the data.
local log, head = unpack(KEYS)
local cursor, life = unpack(ARGV)

local last = redis.call('GET', head)
if not last or redis.call('EXISTS', log) == 0 then
  last = redis.call('XADD', log, '*', 'start', '')
end
redis.call('SET', head, last, 'PX', life)
redis.call('PEXPIRE', log, life)

if cursor == '' or #redis.call('XRANGE', log, cursor, cursor) == 0 then return {last, 0} end
local reply = {last, 1}
for i, entry in ipairs(redis.call('XRANGE', log, cursor, '+')) do
  if i > 1 then reply[#reply + 1] = table.concat(entry[2], ' ') end
end
return reply

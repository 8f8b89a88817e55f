-- Changes and reads the drains: a hash from "<service> <instance>" to the second at which the drain lapses.
-- ARGV is the epoch that the caller knows, the lease in seconds, then pairs of a verb and a field.
-- Returns {epoch, field...}.
local key, known, lease = KEYS[1], ARGV[1], tonumber(ARGV[2])
local time = redis.call('TIME')
local now = tonumber(time[1])

local epoch = redis.call('HGET', key, 'epoch')
if not epoch then
  epoch = time[1] .. '.' .. time[2]
  redis.call('HSET', key, 'epoch', epoch)
end
if redis.call('TTL', key) < lease * 1.5 then redis.call('EXPIRE', key, lease * 2) end

for i = 3, #ARGV, 2 do
  local verb, field = ARGV[i], ARGV[i + 1]
  local lapses = tonumber(redis.call('HGET', key, field))
  -- Under another epoch, a missing drain was lost rather than ended.
  local lost = not lapses and epoch ~= known
  if verb == 'clear' then
    redis.call('HDEL', key, field)
  elseif verb == 'set' or lost or (lapses and lapses < now + lease * 0.9) then
    redis.call('HSET', key, field, now + lease)
  end
end

local reply, all = {epoch}, redis.call('HGETALL', key)
for i = 1, #all, 2 do
  if all[i] ~= 'epoch' then
    if tonumber(all[i + 1]) > now then reply[#reply + 1] = all[i] else redis.call('HDEL', key, all[i]) end
  end
end
return reply

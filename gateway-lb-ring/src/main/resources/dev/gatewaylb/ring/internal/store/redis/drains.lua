-- Changes and reads the drains. KEYS[1] maps "<service> <instance>" to the second at which an operator's drain lapses.
-- KEYS[2] has the times: "<began> <deadline>" under "operator <field>", and for a drain by the registry or a split,
-- "<began> <lapses>" under "seen <field>". All times are by Redis's clock.
-- ARGV is the epoch that the caller knows, the lease in seconds, then triples of verb, field and value.
-- Returns {epoch, now, then pairs of a field of KEYS[2] and its value}.
local known, lease = ARGV[1], tonumber(ARGV[2])
local time = redis.call('TIME')
local now = tonumber(time[1])
local millis = string.format('%.0f', now * 1000 + math.floor(time[2] / 1000))
local MOST_SEEN, NO_DEADLINE = 10000, '0'

local function read(all)
  local fields = {}
  for i = 1, #all, 2 do fields[all[i]] = all[i + 1] end
  return fields, #all / 2
end
local drains = read(redis.call('HGETALL', KEYS[1]))
local times, size = read(redis.call('HGETALL', KEYS[2]))

local epoch = drains.epoch
drains.epoch = nil
if not epoch then
  epoch = time[1] .. '.' .. time[2]
  redis.call('HSET', KEYS[1], 'epoch', epoch)
end

-- A Redis that is full may refuse this, and must still tell of its drains.
local function setTimes(field, value)
  if times[field] ~= value then
    times[field] = value
    redis.pcall('HSET', KEYS[2], field, value)
  end
end
local function split(value) return string.match(value or '', '^(%d+) (%d+)') end

for i = 3, #ARGV, 3 do
  local verb, field, value = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local lapses, operator, seen = tonumber(drains[field]), 'operator ' .. field, 'seen ' .. field
  if verb == 'clear' then
    redis.call('HDEL', KEYS[1], field)
    drains[field] = nil
  elseif verb == 'seen' then
    local began, ends = split(times[seen])
    if not began then size = size + 1 end
    if began and tonumber(ends) > now and tonumber(began) <= tonumber(value) then
      if tonumber(ends) < now + lease * 0.9 then setTimes(seen, began .. ' ' .. (now + lease)) end
    elseif began or size <= MOST_SEEN then
      setTimes(seen, value .. ' ' .. (now + lease))
    end
  elseif verb == 'unseen' then
    redis.call('HDEL', KEYS[2], seen)
    times[seen] = nil
  -- Under another epoch, a missing drain was lost rather than ended.
  elseif verb == 'set' or lapses or epoch ~= known then
    if not lapses or lapses < now + lease * 0.9 then
      drains[field] = now + lease
      redis.call('HSET', KEYS[1], field, now + lease)
    end
    local _, deadline = split(value)
    if not times[operator] or (verb == 'set' and (not lapses or deadline ~= NO_DEADLINE)) then
      setTimes(operator, value)
    elseif deadline ~= NO_DEADLINE and select(2, split(times[operator])) == NO_DEADLINE and epoch ~= known then
      -- A gateway that had not heard of the deadline restored the drain first.
      setTimes(operator, value)
    end
  end
end

for field, lapses in pairs(drains) do
  if tonumber(lapses) <= now then
    redis.call('HDEL', KEYS[1], field)
    drains[field] = nil
  elseif not times['operator ' .. field] then
    setTimes('operator ' .. field, millis .. ' ' .. NO_DEADLINE)
  end
end

local reply = {epoch, millis}
for field, value in pairs(times) do
  local kind, drain = string.match(field, '^(%S+) (.*)$')
  if (kind == 'operator' and not drains[drain]) or (kind == 'seen' and tonumber((select(2, split(value)))) <= now) then
    redis.call('HDEL', KEYS[2], field)
  else
    reply[#reply + 1] = field
    reply[#reply + 1] = value
  end
end

if #reply > 2 and redis.call('TTL', KEYS[2]) < lease * 1.5 then redis.call('EXPIRE', KEYS[2], lease * 2) end
-- This must stay under 900 s. A gateway of 0.2 takes a longer life for a sign of 0.1, and then calls nothing safe to stop.
if redis.call('TTL', KEYS[1]) < lease * 1.25 then redis.call('EXPIRE', KEYS[1], math.floor(lease * 1.45)) end
return reply

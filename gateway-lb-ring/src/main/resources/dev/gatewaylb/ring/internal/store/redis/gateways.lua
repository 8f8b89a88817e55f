-- Keeps the caller on the roster of gateways, and reads it. A field "gateway <name>" holds "<seen> <forgotten> <answered>":
-- two times by Redis's clock, and the last question that the gateway has answered. "asked" is the last question, "epoch"
-- shows a loss of data, and "since" is when a gateway last took its knowledge away, also by Redis's clock.
-- Returns {now, then each field and its value}.
-- KEYS is the roster and the caller's report.
local verb, name, keep = ARGV[1], ARGV[2], tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local MOST, BEAT, REPORT_LIFE = 500, 900, 10000

local fields, size, expires = {}, 0, now + keep
local function parse(value) return string.match(value or '', '^(%d+) (%d+) (%d+)') end
local all = redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  local _, forgotten = parse(all[i + 1])
  if forgotten and tonumber(forgotten) <= now then
    redis.call('HDEL', KEYS[1], all[i])
  else
    fields[all[i]], size, expires = all[i + 1], size + 1, math.max(expires, tonumber(forgotten or 0))
  end
end

local written = false
local function put(field, value)
  if not fields[field] then size = size + 1 end
  redis.call('HSET', KEYS[1], field, value)
  fields[field], written = value, true
end
local function number(value) return string.format('%.0f', value) end
-- Gateways that find no room share one entry. It never answers, so the others know that they do not know.
local function enter(field, seen, forgotten, answered)
  if not fields[field] and size >= MOST then field, answered = 'gateway overflow', 0 end
  put(field, number(seen) .. ' ' .. number(forgotten) .. ' ' .. answered)
  expires = math.max(expires, forgotten)
end

if not fields.epoch then
  put('epoch', time[1] .. '.' .. time[2])
  put('since', number(now))
end

local own = 'gateway ' .. name
local seen, _, answered = parse(fields[own])
if verb == 'leave' then
  put('since', number(math.max(now, tonumber(fields.since))))
  redis.call('HDEL', KEYS[1], own)
elseif verb == 'answer' then
  redis.call('SET', KEYS[2], ARGV[5], 'PX', REPORT_LIFE)
  enter(own, now, now + keep, ARGV[4])
elseif verb ~= 'read' or not seen or now - seen >= BEAT then
  enter(own, now, now + keep, answered or 0)
end

if verb == 'ask' then
  put('asked', number(math.max(now, (fields.asked or 0) + 1)))
elseif verb == 'restore' then
  for i = 4, #ARGV, 3 do
    local field = 'gateway ' .. ARGV[i]
    if not fields[field] then enter(field, tonumber(ARGV[i + 1]), tonumber(ARGV[i + 2]), 0) end
  end
end
if written then redis.call('PEXPIREAT', KEYS[1], number(expires)) end

local reply = {number(now)}
for field, value in pairs(fields) do
  reply[#reply + 1] = field
  reply[#reply + 1] = value
end
return reply

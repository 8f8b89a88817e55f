-- Reads or writes one pin. A record is "<created> <last used> <instance>"; without an instance it marks a removal.
-- Returns {the record now, 1 if this call wrote it, the partition's head, the number of pins evicted}.
local key, once, again, log, head = unpack(KEYS)
local verb, record, upTo, from, life, returned, ceiling, id, scope, logLife = unpack(ARGV)

local function parse(text)
  local created, used, instance = string.match(text or '', '^(%d+) (%d+) (.*)$')
  return tonumber(created), tonumber(used), instance
end

local function reply(text, written, evicted)
  return {text or '', written, redis.call('GET', head) or '', evicted}
end

-- Lists the pin by its expiry, and makes room. Sessions that made only one request go first.
local function index()
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('ZREMRANGEBYSCORE', once, '-inf', now)
  redis.call('ZREMRANGEBYSCORE', again, '-inf', now)
  local list = (returned == '1' or redis.call('ZSCORE', again, id)) and again or once
  redis.call('ZREM', once, id)
  redis.call('ZADD', list, string.format('%.0f', now + life), id)
  if redis.call('PTTL', list) < life then
    redis.call('PEXPIRE', list, string.format('%.0f', life))
  end
  local evicted = 0
  while evicted < 4 do
    local few, many = redis.call('ZCARD', once), redis.call('ZCARD', again)
    if few + many <= tonumber(ceiling) then break end
    local victim = redis.call('ZPOPMIN', (many == 0 or few > math.max(1, ceiling / 20)) and once or again)[1]
    -- Not among KEYS, but in their hash slot.
    redis.call('DEL', string.sub(key, 1, -#id - 1) .. victim)
    evicted = evicted + 1
  end
  return evicted
end

local old = redis.call('GET', key)
if verb == 'FIND' then return reply(old, 0, 0) end

local created, used, instance = parse(record)
local oldCreated, oldUsed, oldInstance = parse(old)
local changed = from ~= '' or instance == ''
life = tonumber(life)

if oldInstance == instance and verb == 'OFFER' then
  if used <= oldUsed then life = math.max(life, redis.call('PTTL', key)) end
  created, used, changed = math.max(created, oldCreated), math.max(used, oldUsed), false
elseif oldInstance then
  local free = oldInstance == '' and (verb == 'WRITE' or oldCreated <= created)
  if not (free or oldCreated <= tonumber(upTo) or (from ~= '' and oldInstance == from)) then
    return reply(old, 0, 0)
  end
  -- A key's records are ordered by "created", however far the gateways' clocks are apart.
  changed = oldInstance ~= instance
  created = math.max(created, oldCreated + (changed and 1 or 0))
  used = math.max(used, created)
end

record = string.format('%.0f %.0f ', created, used) .. instance
-- The first write, because only that one is refused by a Redis that is out of memory.
redis.call('SET', key, record, 'PX', string.format('%.0f', life))
if changed then
  local entry = redis.call('XADD', log, 'MAXLEN', '~', 1000, '*', 'pin', scope .. ' ' .. id .. ' ' .. record)
  redis.call('SET', head, entry, 'PX', logLife)
  redis.call('PEXPIRE', log, logLife)
end
return reply(record, 1, index())

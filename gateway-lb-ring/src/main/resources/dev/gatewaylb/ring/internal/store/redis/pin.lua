-- Reads or writes one pin. A record is "<created> <last used> <instance>"; without an instance it marks a removal.
-- Zeros before <created> say how little its maker knew: one for a claim, two for a guess. See CachedPin.Origin.
-- Returns {the record now, 1 if this call wrote it, the partition's head, 1 if Redis had lost it, evicted id...}.
local key, once, again, log, head = unpack(KEYS)
local verb, id, scope, ceiling, logLife, evicting, record, upTo, from, life, returned = unpack(ARGV)
ceiling, upTo, life = tonumber(ceiling), tonumber(upTo), tonumber(life)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local old = redis.call('GET', key)

-- A pin that is missing but listed was taken by Redis itself, which does that at maxmemory.
local vanished = not old and tonumber(redis.call('ZSCORE', again, id) or redis.call('ZSCORE', once, id) or 0) > now + 1000

local function parse(text)
  local zeros, created, used, instance = string.match(text or '', '^(0*)(%d+) (%d+) (.*)$')
  return zeros and #zeros, tonumber(created), tonumber(used), instance
end

local function reply(text, written, evicted)
  return {text or '', written, redis.call('GET', head) or '', vanished and 1 or 0, unpack(evicted)}
end

-- A Redis that is full may refuse this, and must still answer a FIND.
local function append(field, text)
  local entry = redis.pcall('XADD', log, 'MAXLEN', '~', 1000, '*', field, scope .. ' ' .. id .. ' ' .. text)
  if type(entry) == 'string' then
    redis.call('SET', head, entry, 'PX', logLife)
    redis.call('PEXPIRE', log, logLife)
  end
end

-- Where pins get evicted, a missing one may be alive in some gateway. This asks for it, and says what took its place.
local function logMiss(instance)
  if vanished or evicting == '1' or redis.call('ZCARD', once) + redis.call('ZCARD', again) >= 0.9 * ceiling then
    append('miss', instance)
  end
end

-- Lists the pin by its expiry, and makes room. Sessions that made only one request go first.
-- The victims' keys are not among KEYS, so the caller deletes them with evict.lua.
local function index()
  redis.call('ZREMRANGEBYSCORE', once, '-inf', now)
  redis.call('ZREMRANGEBYSCORE', again, '-inf', now)
  local list = (returned == '1' or redis.call('ZSCORE', again, id)) and again or once
  redis.call('ZREM', once, id)
  redis.call('ZADD', list, string.format('%.0f', now + life), id)
  if redis.call('PTTL', list) < life then
    redis.call('PEXPIRE', list, string.format('%.0f', life))
  end
  local evicted = {}
  while #evicted < 4 do
    local few, many = redis.call('ZCARD', once), redis.call('ZCARD', again)
    if few + many <= ceiling then break end
    evicted[#evicted + 1] = redis.call('ZPOPMIN', (many == 0 or few > math.max(1, ceiling / 20)) and once or again)[1]
  end
  return evicted
end

if verb == 'FIND' then
  if not old then logMiss('') end
  return reply(old, 0, {})
end

local doubt, created, used, instance = parse(record)
local oldDoubt, oldCreated, oldUsed, oldInstance = parse(old)
local changed = from ~= '' or instance == ''

local function outranksOld()
  if upTo < 0 then return false end
  -- Whoever claimed or guessed saw no pin, so did not mean to replace one that was alive all along.
  if verb == 'OFFER' and oldDoubt > 0 then return doubt < oldDoubt or created <= oldCreated end
  return doubt == 0 and oldCreated <= upTo
end

if oldInstance == instance and verb == 'OFFER' then
  if used <= oldUsed then life = math.max(life, redis.call('PTTL', key)) end
  doubt, created, used = math.min(doubt, oldDoubt), math.max(created, oldCreated), math.max(used, oldUsed)
  changed = false
elseif oldInstance then
  local free = oldInstance == '' and (verb == 'WRITE' or oldCreated <= created)
  if not (free or outranksOld() or (from ~= '' and oldInstance == from)) then
    return reply(old, 0, {})
  end
  -- A key's records are ordered by "created", however far the gateways' clocks are apart.
  changed = oldInstance ~= instance
  doubt, created = 0, math.max(created, oldCreated + (changed and 1 or 0))
  used = math.max(used, created)
end

record = string.rep('0', doubt) .. string.format('%.0f %.0f ', created, used) .. instance
-- The first write, because only that one is refused by a Redis that is out of memory.
redis.call('SET', key, record, 'PX', string.format('%.0f', life))
if changed then append('pin', record) elseif not old then logMiss(instance) end
return reply(record, 1, index())

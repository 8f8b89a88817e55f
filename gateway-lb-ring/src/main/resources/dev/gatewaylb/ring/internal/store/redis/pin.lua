-- Reads or writes one pin. A record is "<created> <last used> <instance>"; without an instance it marks a removal.
-- Zeros before <created> say how little its maker knew: one for a claim, two for a guess. The order is PinRecord's.
-- KEYS is the pin, its group's lists "once" and "again", and its partition's log and head.
-- Returns {the record now, 1 if this call wrote it, 1 if Redis had lost it, evicted id...}.
local verb, id, scope, ceiling, logLife, evicting, record, from, life, returned = unpack(ARGV)
ceiling, life = tonumber(ceiling), tonumber(life)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local old = redis.call('GET', KEYS[1])

-- A pin that is missing but listed was taken by Redis itself, which does that at maxmemory.
local vanished = not old and tonumber(redis.call('ZSCORE', KEYS[3], id) or redis.call('ZSCORE', KEYS[2], id) or 0) > now + 1000

local function parse(text)
  local zeros, created, used, instance = string.match(text or '', '^(0*)(%d+) (%d+) (.*)$')
  return zeros and #zeros, tonumber(created), tonumber(used), instance
end

local function reply(text, written, evicted)
  return {text or '', written, vanished and 1 or 0, unpack(evicted)}
end

-- A Redis that is full may refuse this, and must still answer a FIND.
local function append(field, text)
  local entry = redis.pcall('XADD', KEYS[4], 'MAXLEN', '~', 1000, '*', field, scope .. ' ' .. id .. ' ' .. text)
  if type(entry) == 'string' then
    redis.call('SET', KEYS[5], entry, 'PX', logLife)
    redis.call('PEXPIRE', KEYS[4], logLife)
  end
end

-- Where pins get evicted, a missing one may be alive in some gateway. This asks for it, and says what took its place.
local function logMiss(instance)
  if vanished or evicting == '1' or redis.call('ZCARD', KEYS[2]) + redis.call('ZCARD', KEYS[3]) >= 0.9 * ceiling then
    append('miss', instance)
  end
end

-- Lists the pin by its expiry, and makes room. Sessions that made only one request go first.
-- The victims' keys are not among KEYS, so the caller deletes them with evict.lua.
local function index()
  local expiry, span = string.format('%.0f', now + life), string.format('%.0f', life)
  redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now)
  redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', now)
  if returned == '1' or redis.call('ZSCORE', KEYS[3], id) then
    redis.call('ZREM', KEYS[2], id)
    redis.call('ZADD', KEYS[3], expiry, id)
    if redis.call('PTTL', KEYS[3]) < life then redis.call('PEXPIRE', KEYS[3], span) end
  else
    redis.call('ZADD', KEYS[2], expiry, id)
    if redis.call('PTTL', KEYS[2]) < life then redis.call('PEXPIRE', KEYS[2], span) end
  end
  local evicted = {}
  while #evicted < 4 do
    local few, many = redis.call('ZCARD', KEYS[2]), redis.call('ZCARD', KEYS[3])
    if few + many <= ceiling then break end
    local oneOff = many == 0 or few > math.max(1, ceiling / 20)
    evicted[#evicted + 1] = (oneOff and redis.call('ZPOPMIN', KEYS[2]) or redis.call('ZPOPMIN', KEYS[3]))[1]
  end
  return evicted
end

if verb == 'FIND' then
  if not old then logMiss('') end
  return reply(old, 0, {})
end

local doubt, created, used, instance = parse(record)
local oldDoubt, oldCreated, oldUsed, oldInstance = parse(old)

-- By bytes, because Lua's own comparison goes by the server's locale.
local function precedes(one, other)
  for i = 1, math.min(#one, #other) do
    if one:byte(i) ~= other:byte(i) then return one:byte(i) < other:byte(i) end
  end
  return #one < #other
end

local function outranksOld()
  if (instance == '') ~= (oldInstance == '') then
    return created > oldCreated or (created == oldCreated and instance ~= '')
  end
  if doubt ~= oldDoubt then return doubt < oldDoubt end
  if created ~= oldCreated then return (doubt == 0) == (created > oldCreated) end
  return precedes(instance, oldInstance)
end

if old and verb == 'WRITE' then
  if oldInstance ~= '' and oldInstance ~= from then return reply(old, 0, {}) end
  doubt, created = 0, math.max(created, oldCreated + 1)
  used = math.max(used, created)
elseif old and oldInstance == instance then
  if used <= oldUsed then life = math.max(life, redis.call('PTTL', KEYS[1])) end
  if not outranksOld() then doubt, created = oldDoubt, oldCreated end
  used = math.max(used, oldUsed)
elseif old and outranksOld() then
  if oldInstance == '' then doubt = 0 end
elseif old and instance == '' and oldDoubt > 0 then
  -- A pin that outlives a removal becomes a decision.
  doubt, created, used, instance, life = 0, oldCreated, oldUsed, oldInstance, redis.call('PTTL', KEYS[1])
elseif old then
  return reply(old, 0, {})
end

record = string.rep('0', doubt) .. string.format('%.0f %.0f ', created, used) .. instance
-- The first write, because only that one is refused by a Redis that is out of memory.
redis.call('SET', KEYS[1], record, 'PX', string.format('%.0f', life))
-- 0.2.0 reads only "pin", and takes it for a decision.
if old and oldInstance ~= instance or not old and (from ~= '' or instance == '') then
  append('pin', record)
elseif record ~= old then
  append('set', record)
end
if not old and from == '' and instance ~= '' then logMiss(instance) end
return reply(record, 1, index())

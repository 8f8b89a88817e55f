-- Returns {the keys that this master has evicted at maxmemory, its policy}, or {-1, ''} if INFO is not allowed.
-- It is a script so that KEYS[1] takes it to the right master of a cluster.
local function field(section, name)
  local info = redis.pcall('INFO', section)
  return type(info) == 'string' and string.match(info, '\n' .. name .. ':(%S+)')
end
local evicted = tonumber(field('stats', 'evicted_keys') or -1)
if evicted < 0 then return {-1, ''} end
return {evicted, evicted > 0 and field('memory', 'maxmemory_policy') or ''}

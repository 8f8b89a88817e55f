-- Counts a group's unexpired entries in one partition.
local now = redis.call('TIME')[1] .. '000'
return {redis.call('ZCOUNT', KEYS[1], now, '+inf') + redis.call('ZCOUNT', KEYS[2], now, '+inf')}

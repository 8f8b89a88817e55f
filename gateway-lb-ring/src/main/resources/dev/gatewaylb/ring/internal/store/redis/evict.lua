-- Deletes a pin that pin.lua took off a group's lists, unless a gateway has stored it again since.
-- KEYS is the two lists and the pin, whose id is ARGV[1].
if not (redis.call('ZSCORE', KEYS[1], ARGV[1]) or redis.call('ZSCORE', KEYS[2], ARGV[1])) then
  redis.call('DEL', KEYS[3])
end
return {}

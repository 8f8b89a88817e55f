-- Deletes the pins that pin.lua took off a group's lists, unless a gateway has stored them again since.
-- KEYS is the two lists and then the pins, whose ids are ARGV.
for i, id in ipairs(ARGV) do
  if not (redis.call('ZSCORE', KEYS[1], id) or redis.call('ZSCORE', KEYS[2], id)) then
    redis.call('DEL', KEYS[i + 2])
  end
end
return {}

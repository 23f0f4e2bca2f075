-- Adds to a key's strikes, counted by second and kind, and answers with those inside the window.
-- With nothing to add, it clears them.
require_generation()
local key, window = prefix .. 'strikes:' .. ARGV[3], tonumber(ARGV[4])
if #ARGV == 4 then
  redis.call('DEL', key)
end
for i = 5, #ARGV, 2 do
  redis.call('HINCRBY', key, ARGV[i], ARGV[i + 1])
end
redis.call('EXPIRE', key, window)
local counts, recent = redis.call('HGETALL', key), {}
for i = 1, #counts, 2 do
  local second, kind = string.match(counts[i], '(%d+) (%S+)')
  if tonumber(second) <= time[1] - window then
    redis.call('HDEL', key, counts[i])
  else
    recent[#recent + 1] = '[' .. second .. ',"' .. kind .. '",' .. counts[i + 1] .. ']'
  end
end
return list(recent)

-- When the account was last read whole but for bad rows: the later of the caller's time and the one kept.
require_generation()
local meta, at = prefix .. 'meta:' .. ARGV[3], ARGV[4]
local kept = redis.call('HGET', meta, 'partly_read_at') or '0'
if tonumber(at) <= tonumber(kept) then
  return kept
end
redis.call('HSET', meta, 'partly_read_at', at)
return at

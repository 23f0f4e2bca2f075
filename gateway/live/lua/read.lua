-- Everything shared that a decision needs, as of one instant.
require_generation()
local client, have, kills_seen, key, is_call = ARGV[3], ARGV[4], ARGV[5], ARGV[6], ARGV[7]
local meta = redis.call('HMGET', prefix .. 'meta:' .. client, 'version', 'base', 'synced_at')
local version = meta[1] or '0'
local rows = {}
if version ~= have then
  for i, id in ipairs(redis.call('ZRANGEBYSCORE', prefix .. 'changes:' .. client, '(' .. have, '+inf')) do
    rows[i] = redis.call('HGET', prefix .. 'rows:' .. client, id)
    if not rows[i] then
      redis.call('DEL', marker)
      error('STALE')
    end
  end
end
if is_call == '1' then
  redis.call('HSET', prefix .. 'meta:' .. client, 'called_at', now)
end
local used = key ~= '' and redis.call('HMGET', prefix .. 'key:' .. client .. ' ' .. key, 'claim', 'outcome') or {}
return '{"now_ms":' .. now .. ',"version":' .. version .. ',"base":' .. (meta[2] or 0)
  .. ',"synced_at_ms":' .. (meta[3] or 0) .. ',"slots":"' .. rate_slots(prefix .. 'rate:' .. client, now)
  .. '","claim":' .. (used[1] or 'null') .. ',"outcome":' .. (used[2] or 'null')
  .. ',"kills":' .. kill_news(kills_seen) .. ',"rows":' .. list(rows) .. '}'
